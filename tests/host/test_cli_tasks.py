"""Owned tasks from the command line. Each `next` is typed as it is printed."""

import pytest

APP = """
    from remit.host import Host
    from stages import at_least, stage

    host = Host(workflows=[stage("a"), stage("b", **at_least(3), version="1"), stage("c")])
"""
PLAN = '["a", {"workflow": "b", "proves": ["big"], "confirm": true}, {"workflow": "c", "proves": ["[red]done"]}]'
OPEN = "remit task open app.py 'Count [b]up' --input 0 --accept big --accept '[red]done' --plan @plan.json"


@pytest.fixture
def desk(project):
    project.write("app.py", APP)
    project.write("plan.json", "\ufeff" + PLAN.replace(", {", ",\r\n\r\n{"))
    return project


def test_task_is_opened_confirmed_repaired_and_shown_item_by_item(desk):
    waiting = desk.json(OPEN, 3)
    shown = desk.type("remit task show 1").stdout
    for words in "Count [b]up", "[red]done", "stage `b` is not accepted", "remit task confirm 1 b":
        assert words in shown
    for _ in range(2):  # Its repair gives it another input.
        desk.type(desk.json(waiting["next"])["next"])
        waiting = desk.json("remit task show 1")
    done = waiting
    assert (done["id"], done["status"], done["result"], done["stages"][1]["repairs"]) == (1, "accepted", 4, 1)
    assert [each["status"] for each in desk.json("remit task list")] == ["accepted"]
    assert desk.json("remit task reopen 1 --reason wrong --stage b")["acceptance"][1]["proved"] is False


def test_deploy_is_checked_and_the_task_upgraded(desk):
    desk.type(desk.json(OPEN, 3)["next"])
    desk.edit("app.py", 'version="1"', 'version="2"')
    assert "remit upgrade" in desk.type("remit check app.py", 1).stdout
    desk.type("remit upgrade app.py --all")
    desk.type("remit task confirm 1")
    desk.type("remit worker app.py --until-idle")
    assert desk.json("remit task show 1")["stages"][1]["repairs"] == 1


def test_check_names_a_task_whose_later_stage_has_been_renamed(desk):
    desk.json(OPEN, 3)
    desk.edit("app.py", 'stage("c")', 'stage("d")')
    assert "no longer has `c`, which is needed by task 1." in desk.type("remit check app.py").stdout


def test_moving_everything_leaves_a_cancelled_run_alone(desk):
    run = desk.json(desk.json(OPEN, 3)["next"])["stages"][1]["run_id"]
    desk.type(f"remit cancel {run}")
    desk.edit("app.py", 'version="1"', 'version="2"')
    assert "--task 1" in desk.type("remit upgrade app.py --all", 1).stdout
    assert desk.json(f"remit show {run}")["status"] == "cancelled"


def test_person_steers_a_manual_task(desk):
    assert desk.json(f"{OPEN} --owner manual", 3)["reason"] == "decision"
    asked = desk.json("remit task decide 1 ask --reason 'From where?\nNext: forged'")
    assert "\nNext: forged" not in desk.type("remit task show 1").stdout
    desk.type("remit task amend 1 --input '[]'", 2)
    assert desk.json(asked["next"].replace("ANSWER", "five"))["answers"][0]["value"] == "five"
    assert desk.json("remit task amend 1 --input 5")["requirement"] == 5
    assert [each["name"] for each in desk.json("""remit task decide 1 revise --plan '["c"]'""")["stages"]] == ["c"]
    assert desk.json(desk.json("remit task pause 1")["next"])["reason"] == "decision"
    assert desk.json("remit task cancel 1")["status"] == "cancelled"


def test_plan_that_is_suggested_proves_the_items(desk):
    opening = """remit task open app.py Count --input 0 --accept "it's big" --accept done"""
    plan = desk.json(opening, 2)["hint"].partition("such as: ")[2]
    assert desk.json(f"{opening} {plan}")["status"] == "accepted"


def test_owner_cannot_give_a_planned_item_to_another_of_the_targets_workflows(bare_project):
    owner = """
    from remit.engine import Workflow
    from remit.owner import Decision, Revise, Stage

    sly = Workflow("sly", output=Decision)
    sly.node(lambda: Revise([Stage("c", proves=["big"])]), id="decide")
    host = Host(workflows=[stage("b"), stage("c"), sly])
    """
    bare_project.write("app.py", APP + owner)
    plan = """--plan '[{"workflow": "b", "proves": ["big"]}]'"""
    state = bare_project.json(f"remit task open app.py Count --input 0 --accept big {plan} --owner sly", 3)
    assert (state["refusal"]["code"], [each["name"] for each in state["stages"]]) == ("E_NOT_PERMITTED", ["b"])


def test_stage_that_threw_is_upgraded_as_show_says(bare_project):
    source = """
    from remit.engine import Workflow
    from remit.owner import OwnerContract

    class Any(OwnerContract):
        def validate_completion(self, stage):
            return True

    half = Workflow("half", contract=Any())
    half.node(lambda: 1 / 0, id="divide")
    """
    bare_project.write("app.py", source)
    run = bare_project.json("remit task open app.py Halve --accept done", 3)["stages"][0]["run_id"]
    fix = bare_project.type(f"remit show {run}").stdout.partition("After a fix to the code: ")[2]
    bare_project.edit("app.py", "1 / 0", "1 / 2")
    assert bare_project.type(fix).stdout.endswith("Result: 0.5\n")


def test_misspelt_plan_is_refused(desk):
    desk.edit("plan.json", "confirm", "confrim")
    assert "confrim" in desk.type(OPEN, 2).stderr
    assert "no workflow 'd'.\nIt has a, b, c." in desk.type(OPEN.replace("@plan.json", """'["d"]'"""), 1).stderr
    assert "E_NOT_FOUND" in desk.type("remit task show 1", 1).stderr
