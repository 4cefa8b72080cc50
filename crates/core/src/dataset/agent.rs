//! Reads the columns `turns`, `simulatedUser`, `toolMocks` and `attachments`.
//!
//! Release 0.1.0 read a column of such a name as a variable. So one becomes a field only if it has that field's shape,
//! and no template reads it.

use super::record::normal;
use crate::Problem;
use crate::case::Case;
use crate::conversation::MOST_TURNS;
use crate::document::{Kind, Node};

#[derive(Clone, Copy, PartialEq, Eq, strum::VariantArray)]
pub(super) enum Field {
    Turns,
    SimulatedUser,
    ToolMocks,
    Attachments,
}

impl Field {
    pub fn named(name: &str) -> Option<Self> {
        let name = normal(name);
        <Self as strum::VariantArray>::VARIANTS.iter().copied().find(|field| field.name().eq_ignore_ascii_case(&name))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Turns => "turns",
            Self::SimulatedUser => "simulatedUser",
            Self::ToolMocks => "toolMocks",
            Self::Attachments => "attachments",
        }
    }

    /// Whether it gives a case something to ask in place of an input.
    pub fn asks(self) -> bool {
        matches!(self, Self::Turns | Self::SimulatedUser)
    }

    /// The cell's content, if that has the field's shape. In a table it is JSON in a cell.
    pub fn shaped(self, cell: &Node) -> Option<Node> {
        let node = match &cell.kind {
            Kind::Text(json) => Node::from_json(json, cell.line).ok()?,
            _ => cell.clone(),
        };
        let all_have =
            |key| matches!(&node.kind, Kind::List(items) if items.iter().all(|item| item.get(key).is_some()));
        let fits = match self {
            Self::Turns => all_have("input"),
            Self::SimulatedUser => node.get("instructions").is_some(),
            Self::ToolMocks => all_have("name"),
            Self::Attachments => all_have("file"),
        };
        fits.then_some(node)
    }

    pub fn fill(self, case: &mut Case, node: &Node) -> Result<(), Problem> {
        match self {
            Self::Turns => case.turns = node.read()?,
            Self::SimulatedUser => case.simulated_user = node.read()?,
            Self::ToolMocks => case.tool_mocks = node.read()?,
            Self::Attachments => case.attachments = node.read()?,
        }
        if case.turns.len() > MOST_TURNS {
            return Err(Problem::at(node.line, format!("a case can have at most {MOST_TURNS} turns")));
        }
        Ok(())
    }

    pub fn note(self, is_read_by_template: bool) -> String {
        let why = if is_read_by_template { "a template reads it" } else { "it does not have that field's shape" };
        format!("`{}` was read as a variable, and not as the case's field of that name, as {why}.", self.name())
    }
}
