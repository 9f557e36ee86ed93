import pytest
from hypothesis import given
from hypothesis import strategies as st

from hermes_tui.model.errors import Refused
from hermes_tui.model.plan import Plan, Subtask, layers, parse_numbers, without_subtask


@st.composite
def plans(draw):
    order = draw(st.permutations(range(draw(st.integers(1, 8)))))
    parents = {
        at: tuple(earlier for earlier in order[:place] if draw(st.booleans()))
        for place, at in enumerate(order)
    }
    return Plan(subtasks=tuple(Subtask(f"s{at}", parents=parents[at]) for at in sorted(order)))


def orderings(plan):
    """Every pair of titles of which the first must end before the second starts."""
    above, depths = {}, layers(plan.subtasks)
    for at in sorted(range(len(depths)), key=depths.__getitem__):
        above[at] = {each for p in plan.subtasks[at].parents for each in (p, *above[p])}
    return {(plan.subtasks[p].title, plan.subtasks[at].title) for at in above for p in above[at]}


@given(plans(), st.data())
def test_dropping_a_subtask_keeps_the_order_of_the_rest(plan, data):
    at = data.draw(st.integers(0, len(plan.subtasks) - 1))
    expected = {pair for pair in orderings(plan) if f"s{at}" not in pair}
    assert orderings(without_subtask(plan, at)) == expected


def test_numbers_are_read_as_people_type_them():
    assert parse_numbers(" 1,3  #4, ") == (0, 2, 3)
    with pytest.raises(Refused, match="by their numbers"):
        parse_numbers("the first")
