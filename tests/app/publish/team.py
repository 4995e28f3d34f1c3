"""A remote that refuses pushes to main, its web host, and the people who work with it."""

from engram.app.archive import archive
from engram.app.history import undoing
from engram.app.publish import publish
from engram.app.save import propose, save
from engram.approval.decision import approved_as
from engram.approval.requests import Candidate
from engram.index.library import Library
from engram.stores.memory_branch import personal_branch
from engram.stores.session import open_session
from tests.support import STORE, Project

BRANCH = "engram/memory"
YES = approved_as("test")
_PROTECTION = '#!/bin/sh\n[ "$1" != refs/heads/main ] || [ -n "$MERGED_ON_THE_HOST" ]\n'


class Member(Project):
    @property
    def session(self):
        return open_session(self.path)

    def add(self, name, kind="rule"):
        return save(self.session, [Candidate(kind, f"The {name} gets 1 attempt.", title=name)], YES)[0]

    def extend(self, name, text):
        return save(self.session, [Candidate("", text, add_to=name)], YES)[0]

    def reword(self, name, text):
        return save(self.session, [Candidate("", text, update=name, was=f"The {name} gets 1 attempt.")], YES)[0]

    def archive(self, name, why="Obsolete"):
        return archive(self.session, [name], why, YES, None)[0]

    def undo(self, target=None):
        store, request = undoing(self.session, target)
        return propose(self.session, [store], [request], YES)[0]

    @property
    def branch(self):
        """This person's, on the remote."""
        return personal_branch(self.session.project, BRANCH)

    def publish(self, dry_run=False):
        return publish(self.session, 60, dry_run)

    def ids(self):
        return sorted(entry.memory.id for entry in Library(self.session).entries())

    def body(self, name):
        return Library(self.session).require(name).memory.body

    def pull(self):
        self.git("pull", "--quiet", "--ff-only", "origin", "main")

    def worktree(self, branch):
        path = self.path.with_name(f"{self.path.name}-{branch}")
        self.git("worktree", "add", "--quiet", "-b", branch, path)
        return Member(path)


class Host:
    def __init__(self, project):
        project.commit_memories({"engram.config.json": f'{{"commit": {{"branch": "{BRANCH}"}}}}\n'})
        self.remote = project.clone(project.path.with_name("remote.git"), "--bare")
        hook = self.remote.path / "hooks/update"
        hook.write_text(_PROTECTION)
        hook.chmod(0o755)
        self.web = self.remote.clone(project.path.with_name("web"))

    def member(self, name):
        member = Member(self.remote.clone(self.remote.path.with_name(name)).path)
        member.git("config", "user.email", f"{name}@example.com")
        return member

    @property
    def branch(self):
        """The first person's branch that is open."""
        return self.remote.git("branch", "--list", "--format=%(refname:short)", f"{BRANCH}-*").split()[0]

    def merge(self, branch=None, how="squash", delete=True):
        branch = branch or self.branch
        self.web.git("fetch", "--quiet", "--prune")
        if how == "squash":
            self.web.git("merge", "--quiet", "--squash", f"origin/{branch}")
            self.web.git("commit", "--quiet", "-m", f"Merge {branch}")
        elif how == "rebase":
            self.web.git("cherry-pick", *self.web.git("rev-list", "--reverse", f"main..origin/{branch}").split())
        else:
            self.web.git("merge", "--quiet", "--no-ff", "--no-edit", f"origin/{branch}")
        self.push_main()
        if delete:
            self.remote.git("branch", "-D", branch)

    def push_main(self):
        self.web.git("push", "--quiet", "origin", "main", env={"MERGED_ON_THE_HOST": "1"})

    def change(self, name, old, new, branch="main"):
        """Edits a rule on the host's web page."""
        self.web.git("fetch", "--quiet")
        self.web.git("checkout", "--quiet", "-B", branch, f"origin/{branch}")
        file = f"rules/{name}.md"
        self.web.commit_memories({file: (self.web.store / file).read_text().replace(old, new)})
        self.web.git("push", "--quiet", "origin", branch, env={"MERGED_ON_THE_HOST": "1"})
        self.web.git("checkout", "--quiet", "main")

    def remove(self, name):
        self.web.git("rm", "--quiet", f"{STORE}/rules/{name}.md")
        self.web.git("commit", "--quiet", "-m", f"Drop {name}")
        self.push_main()

    def proposed_files(self, branch=None):
        """What a pull request from the memory branch would show."""
        names = self.remote.git("diff", "--name-only", "--no-renames", f"main...{branch or self.branch}").split()
        return [name.removeprefix(f"{STORE}/") for name in names]

    def proposed_commits(self):
        return self.remote.git("log", "--format=%s", "--no-merges", f"main..{self.branch}").splitlines()
