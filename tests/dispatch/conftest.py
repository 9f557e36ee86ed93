from tests.support import dispatch

rig = dispatch.rig
