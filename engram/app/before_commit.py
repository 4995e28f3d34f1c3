"""What is judged before a commit: the memory files, and the code against the rules."""

from engram.app.check import Verdict, check_staged
from engram.app.staged import Staged
from engram.stores.session import Session


def _verify(session: Session, staged: Staged) -> Verdict:
    store = session.tracked
    if not store or not staged.touches_store:
        return Verdict([], [])

    from engram.app.verify import verify_staged  # few commits touch the store

    return verify_staged(session, store, staged.span)


def _check(session: Session, staged: Staged) -> Verdict:
    return check_staged(session, staged.span, staged.files)


# The pre-commit framework runs the two halves as hooks of their own.
_STEPS = {
    "pre-commit": (_verify, _check),
    "pre-merge-commit": (_verify, _check),
    "verify": (_verify,),
    "check": (_check,),
}


def judge_staged(session: Session, hook: str, staged: Staged) -> Verdict:
    blocking = []
    remarks = []
    for step in _STEPS[hook]:
        verdict = step(session, staged)
        blocking += verdict.blocking
        remarks += verdict.remarks
    return Verdict(blocking, remarks)
