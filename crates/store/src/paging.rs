//! Finds the rows that fit a page from their sizes alone, so that memory stays flat however large the rows are.

use sea_orm::Value;

use crate::{Db, Result};

/// A page ends at whichever of these comes first.
pub(crate) const PAGE_ROWS: i64 = 256;
pub(crate) const PAGE_BYTES: i64 = 2 << 20;

/// The row that takes a page past `most_bytes` is its last, so a page always has room for one.
fn fitting(selected: &str, sizes: &str, most_bytes: i64) -> String {
    format!(
        "SELECT {selected} FROM (\
        SELECT position, SUM(bytes) OVER (ORDER BY position) - bytes AS bytes_before FROM ({sizes}) AS sizes\
        ) AS sums WHERE bytes_before <= {most_bytes} ORDER BY 1"
    )
}

impl Db {
    /// `sizes` is a query for the `position` and `bytes` of the rows that could be on the page.
    pub(crate) async fn positions_on_page(
        &self,
        sizes: &str,
        values: impl IntoIterator<Item = Value>,
        most_bytes: i64,
    ) -> Result<Vec<i64>> {
        let rows = self.query(&fitting("position", sizes, most_bytes), values).await?;
        rows.iter().map(|row| Ok(row.try_get("", "position")?)).collect()
    }

    /// The last of [`Self::positions_on_page`], without the cost of fetching the others.
    pub(crate) async fn last_on_page(
        &self,
        sizes: &str,
        values: impl IntoIterator<Item = Value>,
        most_bytes: i64,
    ) -> Result<Option<i64>> {
        let rows = self.query(&fitting("MAX(position) AS last", sizes, most_bytes), values).await?;
        Ok(rows.first().map_or(Ok(None), |row| row.try_get("", "last"))?)
    }
}
