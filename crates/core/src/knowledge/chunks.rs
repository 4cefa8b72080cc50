//! Splits a long text in time that is linear in its length.
//!
//! For each chunk, the splitter looks through all the text that is left. So it is given a window at a time. A window
//! begins where a chunk and a paragraph both do, which leaves the chunks as they are without windows. Stored embeddings
//! rely on that.

use text_splitter::{Characters, ChunkConfig, MarkdownSplitter};

use super::Splitting;

/// The sizes of a window, and of its end, in chunks. The chunks of that end may depend on what follows the window.
const WINDOW: usize = 48;
const MARGIN: usize = 8;

pub(super) struct Chunker {
    splitter: MarkdownSplitter<Characters>,
    size: usize,
}

impl Chunker {
    pub fn new(Splitting { size, overlap }: Splitting) -> Self {
        let config = ChunkConfig::new(size).with_overlap(overlap).unwrap_or_else(|_| ChunkConfig::new(size));
        Self { splitter: MarkdownSplitter::new(config), size }
    }

    pub fn chunks<'a>(&self, mut text: &'a str) -> Vec<&'a str> {
        let mut chunks = Vec::new();
        let mut window = WINDOW;
        while let Some((end, _)) = text.char_indices().nth(window.saturating_mul(self.size)) {
            let found: Vec<(usize, &str)> = self.splitter.chunk_indices(&text[..end]).collect();
            let margin = text[..end].char_indices().nth_back(MARGIN * self.size).map_or(0, |(start, _)| start);
            match found.iter().rposition(|(start, _)| *start < margin && begins_paragraph(text, *start)) {
                Some(next) => {
                    chunks.extend(found[..next].iter().map(|(_, chunk)| chunk));
                    text = &text[found[next].0..];
                    window = WINDOW;
                }
                None => window *= 2,
            }
        }
        chunks.extend(self.splitter.chunks(text));
        chunks
    }
}

/// Whether a paragraph begins here that is inside no list, quotation or code.
fn begins_paragraph(text: &str, start: usize) -> bool {
    let (before, after) = text.split_at(start);
    let fences = || before.lines().filter(|line| line.starts_with("```") || line.starts_with("~~~"));
    before.ends_with("\n\n") && after.starts_with(char::is_alphabetic) && fences().count() % 2 == 0
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const BLOCKS: &[&str] = &[
        "Rye is baked daily.\n\n",
        "Spelt, *on Fridays*, is sold\nuntil noon. Ask at the counter for more.\nIt keeps for a week.\n\n",
        "a line that goes on\n",
        "- one loaf\n- two loaves\n\n  and a roll\n\n",
        "```\nlet a = 1;\n\nlet b = 2;\n```\n\n",
        "> Crème brûlée, 日本.\n\n",
        "| a | b |\n|---|---|\n| 1 | 2 |\n\n",
        "---\n\n",
    ];

    proptest! {
        #![proptest_config(ProptestConfig { cases: 40, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn windows_change_no_chunk(
            blocks in prop::collection::vec(prop::sample::select(BLOCKS), 150..300),
            size in 20..70_usize,
            overlap in prop::sample::select(&[0, 0, 10][..]),
        ) {
            let (text, chunker) = (blocks.concat(), Chunker::new(Splitting { size, overlap }));
            prop_assert_eq!(chunker.chunks(&text), chunker.splitter.chunks(&text).collect::<Vec<_>>());
        }
    }
}
