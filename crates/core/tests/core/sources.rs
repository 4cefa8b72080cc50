use evalgate_core::knowledge::{Knowledge, Source};
use evalgate_testkit::{pdf, pdf_drawing};

#[track_caller]
fn check(name: &str, bytes: &[u8], expected: &[(&str, &str)]) {
    let knowledge = Knowledge::new(vec![Source::read(name, bytes).unwrap()]);
    let passages: Vec<_> = knowledge.passages().iter().map(|it| (it.title.as_str(), it.text.as_str())).collect();
    assert_eq!(passages, expected);
}

#[test]
fn a_page_gives_what_its_reader_sees() {
    let page = "<title>Shop</title><style>p{}</style><nav>Home</nav>Hello<h2>Rye <i>bread</i></h2><p>One\nline<p hidden>No\
        <ul><li># 1<li>b</ul><table><tr><td>Loaf<td>3&euro;<tr><td>Roll<td>1</table>";
    check("a.html", page.as_bytes(), &[("Shop", "Hello"), ("Rye bread", "One line\n\n # 1\nb\n\nLoaf | 3€\nRoll | 1")]);
    check("a.htm", b"<meta charset='windows-1252'>caf\xe9", &[("a.htm", "café")]);
    check("a.html", format!("{}deep", "<span>".repeat(20_000)).as_bytes(), &[("a.html", "deep")]);
}

#[test]
fn front_matter_gives_the_title_and_is_not_text() {
    check("a.md", b"\xef\xbb\xbf---\r\ntitle: 'Rye: all'\r\n---\r\nText", &[("Rye: all", "Text")]);
    check("a.md", b"--- \rtitle: Rye \r--- \rText", &[("Rye", "Text")]);
    check("a.md", b"---\nA line\n---\nText", &[("a.md", "---\nA line\n---\nText")]);
    let url = |url: &str| Source::read("a.md", format!("---\nurl: {url}\n---\na").as_bytes()).unwrap().content().url;
    assert_eq!([url("/help"), url("javascript:go()")], [Some("/help".to_owned()), None]);
    let page = Source::read("a.html", b"<title>\"a\"\n---\nurl: /b</title>c").unwrap().content();
    assert_eq!((page.title.as_deref(), page.url), (Some("\"a\" --- url: /b"), None));
}

#[test]
fn a_pdf_gives_its_lines_and_title() {
    check("a.pdf", pdf("Menu", &["Rye bread", "# 2 rolls"]).as_bytes(), &[("Menu", "Rye bread\n # 2 rolls")]);
}

#[test]
fn what_has_no_usable_text_is_refused() {
    for (name, bytes, expected) in [
        ("a.docx", Vec::new(), "must end in"),
        ("a.md", b"caf\xe9".to_vec(), "save it as UTF-8"),
        ("a.html", b"<script>draw()</script>".to_vec(), "it has no text"),
        ("a.pdf", b"hello".to_vec(), "cannot be read"),
        ("a.pdf", pdf("Scan", &[]).into_bytes(), "it has no text"),
        ("a.pdf", pdf_drawing("", "BT /Missing 12 Tf (a) Tj ET").into_bytes(), "not understood"),
        ("a.pdf", pdf_drawing("", "/Page Do").into_bytes(), "never end"),
    ] {
        let refusal = Source::read(name, &bytes).unwrap_err();
        assert!(refusal.contains(expected), "{refusal}");
    }
}

#[test]
fn a_heading_with_nothing_under_it_is_kept() {
    let text = b"# Hours\n## Closed on Sundays\n\n## Weekdays\nFrom 8.\n## No dogs\n";
    check("a.md", text, &[("Closed on Sundays", "Closed on Sundays"), ("Weekdays", "From 8."), ("No dogs", "No dogs")]);
}
