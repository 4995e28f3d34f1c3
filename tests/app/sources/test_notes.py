"""observe."""

import json
import re
import string

from tests.app.sources.importing import memories
from tests.support import made_up


def test_a_note_is_masked_untracked_and_loads_only_once_promoted(repository):
    secret, key = made_up(16, string.ascii_uppercase), "PRIVATE KEY-----"
    lines = [
        f"AKIA{secret} opens the staging bucket.",
        f"eyJ{made_up(20)}.eyJ{secret}.{made_up(43)}",
        f"-----BEGIN RSA {key}\n{secret}{made_up(48)}\n-----END RSA {key}",
        f"postgres://app:{secret}@db.example.com/shop belongs to kim@example.org",
    ]
    done = repository.engram("observe", "--json", stdin="\n".join(lines))
    noted = json.loads(done.stdout)["data"]
    text = (repository.path / noted["file"]).read_text()
    assert noted["masked"] == 5
    assert repository.is_clean()
    assert repository.loaded("staging bucket") == []
    assert not re.search(f"(?i){secret}|{made_up(43)}|{made_up(48)}|kim@", text + done.stdout)
    repository.engram("save-session", "-a", "--file", noted["file"])
    (stored,) = memories(repository).values()
    assert "source: observe" in stored
    assert "Raw Note" not in stored
    assert secret not in repository.all_objects()
    assert repository.loaded("staging bucket")


def test_observe_dry_run_and_propose(repository):
    repository.engram("observe", "--dry-run", "Staging is in Oslo.")
    assert not repository.store.exists()
    repository.engram("observe", code=2)
    note = "- Staging is hosted in Oslo, Norway.\n- Never deploy on Friday."
    repository.engram("observe", "--propose", note, stdin="A\n")
    assert len(memories(repository)) == 2
