//! The text that a reader of a web page sees, under its headings.

use encoding_rs::Encoding;
use scraper::node::Element;
use scraper::{ElementRef, Html, Node};

use super::source::{Content, plain_line};
use crate::text;

/// Not shown, or the same on every page of a site.
const SKIPPED: &[&str] = &["head", "script", "style", "template", "noscript", "svg", "iframe", "nav"];
const BLOCKS: &[&str] = &[
    "p",
    "div",
    "section",
    "article",
    "main",
    "aside",
    "header",
    "footer",
    "ul",
    "ol",
    "dl",
    "table",
    "blockquote",
    "pre",
    "details",
    "figure",
    "form",
    "address",
    "hr",
];
const LINES: &[&str] = &["br", "li", "tr", "dt", "dd", "summary", "caption", "figcaption", "option"];

pub(super) fn read(html: &str) -> Content {
    let page = Html::parse_document(html);
    let named =
        |name: &'static str| page.root_element().descendent_elements().filter(move |it| it.value().name() == name);
    let canonical =
        named("link").find(|link| link.attr("rel").is_some_and(|rel| rel.eq_ignore_ascii_case("canonical")));
    Content {
        title: named("title").next().map(words).filter(|title| !title.is_empty()),
        url: canonical.and_then(|link| link.attr("href")).map(str::to_owned),
        body: body(page.root_element()),
    }
}

/// Keeps its own stack, as a page can be nested deeper than the thread's.
fn body(root: ElementRef<'_>) -> String {
    enum Next<N> {
        Node(N),
        Text(&'static str),
    }
    let mut body = String::new();
    let mut running = String::new();
    let mut stack = vec![Next::Node(*root)];
    while let Some(next) = stack.pop() {
        let node = match next {
            Next::Node(node) => node,
            Next::Text(text) => {
                running.push_str(text);
                continue;
            }
        };
        match (node.value(), ElementRef::wrap(node)) {
            (Node::Text(text), _) => running.push_str(&text.replace('\n', " ")),
            (Node::Element(tag), _) if SKIPPED.contains(&tag.name()) || tag.attr("hidden").is_some() => {}
            (_, Some(element)) if is_page_footer(element) => {}
            (Node::Element(tag), Some(heading)) if matches!(tag.name(), "h1" | "h2" | "h3" | "h4" | "h5" | "h6") => {
                body.extend([paragraphs(&std::mem::take(&mut running)), format!("# {}\n\n", words(heading))]);
            }
            (Node::Element(tag), _) => {
                let (before, after) = separators(tag);
                running.push_str(before);
                stack.push(Next::Text(after));
                stack.extend(node.children().rev().map(Next::Node));
            }
            _ => {}
        }
    }
    body + &paragraphs(&running)
}

/// The footer of an article or a section is part of its text. That of the page is the same all over a site.
fn is_page_footer(element: ElementRef<'_>) -> bool {
    let is_content =
        |it: ElementRef<'_>| matches!(it.value().name(), "article" | "section" | "main" | "aside" | "blockquote");
    element.value().name() == "footer" && !element.ancestors().filter_map(ElementRef::wrap).any(is_content)
}

fn separators(tag: &Element) -> (&'static str, &'static str) {
    match tag.name() {
        name if BLOCKS.contains(&name) => ("\n\n", "\n\n"),
        name if LINES.contains(&name) => ("\n", ""),
        "td" | "th" => ("", " | "),
        _ => ("", ""),
    }
}

fn paragraphs(running: &str) -> String {
    let lines = |paragraph: &str| -> String {
        let lines = paragraph.lines().map(|line| line.trim_end_matches([' ', '|']));
        lines.filter(|line| !text::is_blank(line)).map(plain_line).collect()
    };
    running.split("\n\n").map(lines).filter(|lines| !lines.is_empty()).map(|lines| lines + "\n").collect()
}

fn words(element: ElementRef<'_>) -> String {
    text::one_line(&element.text().collect::<String>(), 300)
}

/// What a page declares in its first kilobyte, where browsers look.
pub(super) fn own_encoding(bytes: &[u8]) -> Option<&'static Encoding> {
    charset(&String::from_utf8_lossy(&bytes[..bytes.len().min(1024)])).map(Encoding::output_encoding)
}

pub(super) fn charset(declaration: &str) -> Option<&'static Encoding> {
    let lowered = declaration.to_lowercase();
    let label = lowered.split_once("charset=")?.1.trim_start_matches(['"', '\'']);
    Encoding::for_label(label.split(['"', '\'', ';', '>', '/', ' ']).next()?.as_bytes())
}
