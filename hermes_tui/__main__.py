import sys

from hermes_tui.cli.main import main

sys.exit(main())
