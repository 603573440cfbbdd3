"""What a forum makes of text that has no fence."""

import html
import re

from markdown_it import MarkdownIt


def rendered(text):
    """The visible text of the page."""
    page = (
        MarkdownIt("commonmark", {"typographer": True}).enable(["replacements", "smartquotes"]).render(text)
    )
    page = re.sub(r"</(p|pre|h\d|li|blockquote)>", "\n", page.replace("\n</code>", "</code>"))
    return html.unescape(re.sub(r"<[^>]*>", "", page))
