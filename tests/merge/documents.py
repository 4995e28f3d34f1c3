"""Small memory files to merge."""

from engram.memory.header import split_header
from engram.memory.markdown import bare_statements, split_sections


def document(statements, tags=(), fields="", rest=""):
    tag_line = f"tags: [{', '.join(tags)}]\n" if tags else ""
    return (
        f"---\nid: x\n{tag_line}{fields}---\n\n# Title\n\n## Content\n\n"
        + "".join(f"- {one}\n" for one in statements)
        + rest
    )


def body(text):
    return "# Title\n\n## Content\n\n" + text.replace(" / ", "\n") + "\n"


def statements_in(text):
    return [one for section in split_sections(split_header(text).body) for one in bare_statements(section.text)]
