"""What the tests of importing share."""


def memories(project):
    """The text of each active memory, by id."""
    texts = {}
    for folder in ("rules", "skills", "knowledge"):
        for file in (project.store / folder).glob("*.md"):
            texts[file.stem] = file.read_text(encoding="utf-8")
    return texts


def take(project, *options):
    """Imports without a question, and gives each item's action and id."""
    data = project.data("take-control", "-a", *options)
    return [(item["action"], item["id"]) for result in data["results"] for item in result["items"]]


def planned(project, *options):
    """For each file, why it is skipped, or else its status."""
    return {row["file"]: row["reason"] or row["status"] for row in project.data("tc", "--plan", *options)["sources"]}


def read(project, file):
    return (project.path / file).read_bytes().decode()
