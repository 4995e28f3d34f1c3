from tests.support import STORE


def test_every_finding_of_doctor_names_its_fix(project):
    project.engram("save", "rule", "Queued.", code=3)
    project.commit({f"{STORE}/rules/bad.md": "---\nopen"})
    findings = [one for one in project.data("doctor", code=4)["findings"] if one["severity"] != "ok"]
    assert all(one["fix"] for one in findings)
    assert {"engram review", "engram doctor --fix"} < {one["fix"] for one in findings}
