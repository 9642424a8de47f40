import numpy as np

from taxolake.hierarchy.path_code import PathCode


def test_the_papers_example():
    # Node 1 has the children 2 and 3; 2 has 4, 5 and 6; 3 has 7 and 8.
    code = PathCode.of(levels=np.array([1, 2, 2]), sizes=np.array([2, 3, 2]))
    slot_of = dict(zip([2, 3, 4, 5, 6, 7, 8], code.slots, strict=True))
    assert np.isin(np.arange(len(code)), [slot_of[3], slot_of[8]]).tolist() == [0, 1, 0, 1, 0]
    assert slot_of[4] == slot_of[7]


def test_a_level_without_choices_takes_no_slot():
    code = PathCode.of(levels=np.array([1, 4]), sizes=np.array([2, 3]))
    assert (len(code), code.starts.tolist()) == (5, [0, 2])
