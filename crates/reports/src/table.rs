//! Figures as a table of text, which each format only has to lay out.

#[derive(Clone)]
pub struct Table {
    pub title: String,
    pub header: Vec<String>,
    pub rows: Vec<Row>,
}

#[derive(Clone)]
pub struct Row {
    pub label: String,
    pub cells: Vec<Cell>,
}

#[derive(Clone)]
pub struct Cell {
    pub text: String,
    /// From 0 to 1, for formats that can draw it.
    pub bar: Option<f64>,
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Self { text, bar: None }
    }
}

impl Row {
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        [self.label.as_str()].into_iter().chain(self.cells.iter().map(|cell| cell.text.as_str()))
    }
}
