import pytest

from handtracker.safety.daily_test import DailyTestRule, PastTest

HOUR_S = 3600
PASSED, MISSED, UNFINISHED = (
    PastTest(outcome, same_setup=True, age_s=0) for outcome in ("passed", "missed", "unfinished")
)
OTHER_PASSED, OTHER_MISSED = (PastTest(o, same_recipe=False) for o in ("passed", "missed"))


@pytest.mark.parametrize(
    ("newest_first", "demanded", "otherwise", "simulated"),
    [
        ([], "overdue", "valid", "valid"),
        ([PASSED, MISSED], "valid", "valid", "valid"),
        ([MISSED, PASSED], "failed", "failed", "valid"),
        ([UNFINISHED, PASSED], "failed", "valid", "valid"),
        ([UNFINISHED, MISSED], "failed", "failed", "valid"),
        ([OTHER_MISSED, PASSED], "failed", "failed", "valid"),
        ([OTHER_PASSED, MISSED], "failed", "failed", "valid"),
        ([OTHER_PASSED, OTHER_MISSED, PASSED], "valid", "valid", "valid"),
        ([OTHER_PASSED, PastTest("missed")], "failed", "failed", "valid"),
        ([PastTest("passed", age_s=0)], "overdue", "valid", "valid"),
        ([PastTest("passed", same_setup=True)], "overdue", "valid", "valid"),
        ([PastTest("passed", same_setup=True, age_s=8 * HOUR_S)], "overdue", "valid", "valid"),
        ([PastTest("passed", same_setup=True, age_s=8 * HOUR_S - 1)], "ending", "valid", "valid"),
        ([PastTest("passed"), MISSED], "overdue", "valid", "valid"),
    ],
)
def test_what_the_past_tests_allow(newest_first, demanded, otherwise, simulated):
    assert DailyTestRule.of(newest_first, 8, real=True).after(0) == demanded
    assert DailyTestRule.of(newest_first, None, real=True).after(0) == otherwise
    assert DailyTestRule.of(newest_first, None, real=False).after(0) == simulated


@pytest.mark.parametrize(("every_h", "notice_s"), [(8, HOUR_S), (1, HOUR_S / 4)])
def test_a_pass_ages_through_notice_and_grace(every_h, notice_s):
    rule, end_s = DailyTestRule.of([PASSED], every_h, real=True), every_h * HOUR_S
    changes_s = [end_s - notice_s, end_s, end_s + notice_s]
    assert [rule.after(s - 1) for s in changes_s] == ["valid", "ending", "expired"]
    assert [rule.after(s) for s in changes_s] == ["ending", "expired", "overdue"]


def test_what_is_not_known_of_a_test_counts_against_the_station():
    assert DailyTestRule.of([OTHER_PASSED, PastTest("missed")], None, True).after(0) == "failed"
    assert DailyTestRule.of([PastTest("passed", age_s=0)], 8, True).after(0) == "overdue"
