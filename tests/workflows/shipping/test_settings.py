"""A fault in `remit.toml` is named with its fix, and the catalog says what each built-in lacks."""

import json

import pytest

from remit.host import Host
from remit.workflows import Config, built_in, catalog
from remit.workflows.shipping.settings import Documents
from support import refused


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("required_checks", "required_check", ["`repositories.shop`", "Did you mean `required_checks`?"]),
        ("expect =", "expected =", ['scenarios."half a cent rounds up"', "Did you mean `expect`?"]),
        ("[repositories.shop.production]", "[repository.shop.production]", ["Did you mean `repositories`?"]),
        ("tests]\nrun", "tests]\n#", ["[repositories.shop.checks.tests] lacks `run`"]),
        ("tests]\nrun", 'tests]\nrun = "make test"\n#', ["checks.tests.run", 'as a list, such as ["make", "test"]']),
        ("deploy_url", "#", ["`repositories.shop.production`", 'deploy = ["program", ...]']),
        ("cleanup =", "#", ["has a database. Add `cleanup"]),
        ('branch = "feature/uat3-base"', "", ["environments.uat3] lacks `branch`"]),
        ('"feature/uat3-base"', '"main"', ["Give it a branch of its own"]),
        ('"feature/uat3-base"', '"--force"', ["cannot name a branch"]),
        ('"total=95"', '"HTTP 200"', ["proves nothing"]),
        ('"total=95"', '" "', ["proves nothing"]),
        ('"example/shop"', '"shop"', ["`owner/name`"]),
        ('"shop.git"', '"https://made-up-token@example.com/shop"', ["credential helper"]),
    ],
)
def test_fault_is_named_with_its_fix(yard, old, new, words):
    yard.edit(old, new)
    with refused("E_CONFIG", str(yard.config), *words) as caught:
        built_in("engineering", yard.config)
    assert "made-up-token" not in str(caught.value)


def test_w1_catalog_says_why_each_cannot_run(yard, monkeypatch):
    def reasons(**options):
        found = catalog(yard.config, **options)
        return {each.id: each.unavailable for each in found if each.unavailable and each.id in ids}

    ids = {"investigation", "document", "engineering", "uat-merge", "uat-deploy", "main-merge", "production-release"}
    monkeypatch.delenv("REMIT_MODEL", raising=False)
    assert reasons(model="any") == {}
    assert {id: "Set REMIT_MODEL" in why for id, why in reasons().items()} == {
        "investigation": True,
        "engineering": True,
    }
    yard.edit("tests]\nrun = [", 'tests]\nrun = ["no-such-program", ')
    monkeypatch.delenv("SHOP_GITHUB_TOKEN")
    found = reasons(model="any")
    assert "'no-such-program' in `checks.tests.run`, which is not found. Install it" in found.pop("engineering")
    assert set(found) == {"uat-merge", "main-merge", "production-release"}
    assert all("needs the variable SHOP_GITHUB_TOKEN" in why for why in found.values())
    yard.edit("deploy = [", 'deploy = ["./deploy.sh", ')
    assert "/deploy.sh' in `environments.uat3.service.deploy`" in reasons(model="any")["uat-deploy"]
    yard.config.write_text("")
    assert set(reasons(model="any")) == ids - {"document"}


def test_one_host_takes_each_built_in_twice(yard):
    ids = ["investigation", "document", "engineering", "uat-merge", "uat-deploy", "main-merge", "production-release"]
    assert list(Host(workflows=[built_in(id, yard.config) for id in ids * 2]).definitions.newest_held()) == ids


def test_settings_strand_no_run(yard):
    before = built_in("engineering", yard.config).digest
    yard.edit("total=95", "total=96")
    yard.config.write_bytes(yard.config.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    assert built_in("engineering", yard.config).digest == before


def test_command_line_takes_a_task_through_built_ins_and_says_why_one_is_missing(yard, bare_project):
    bare_project.env |= {"REMIT_CONFIG": str(yard.config)}
    yard.open_shop()
    given = json.dumps(yard.candidate())
    command = f"""remit task open {yard.config} Ship --input '{given}' --plan '["uat-merge", "uat-deploy"]'"""
    assert bare_project.json(f"{command} --allow 'git.*' --allow 'uat.*'")["result"]["state"] == "deployed"
    del bare_project.env["SHOP_GITHUB_TOKEN"]
    assert "SHOP_GITHUB_TOKEN" in bare_project.json(command, 1)["hint"]
    yard.edit("github_api", "gihub_api")
    assert "Did you mean `github_api`?" in bare_project.type("remit run uat-merge", 2).stderr


@pytest.mark.parametrize("folder", ["{here}/out", "~/out", "out"])
def test_documents_folder_is_written_as_other_paths_are(tmp_path, monkeypatch, folder):
    monkeypatch.setenv("HOME", str(tmp_path))
    config = Config(tmp_path / "remit.toml", {"documents": {"folder": folder}})
    assert config.folder / config.table("documents", Documents).folder == tmp_path / "out"
