//! Parquet. A plain value is read as the text that a CSV file of the same table holds.

use std::io::Read;
use std::panic::{self, AssertUnwindSafe};

use bytes::Bytes;
use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::{Field, Row};
use serde_json::Value;

use super::record::Cells;
use super::{Intake, Options, unreadable};
use crate::document::{Entry, Kind, Node};
use crate::{Problem, limits, text};

/// pandas saves a frame's row numbers in a column of such a name.
const PANDAS_INDEX: &str = "__index_level_";

pub(super) fn read(file: impl Read, options: &Options, intake: &mut Intake<'_>) -> Result<(), Problem> {
    let limits = limits::get();
    let mut bytes = Vec::new();
    file.take(limits.upload_bytes.max as u64 + 1).read_to_end(&mut bytes).map_err(unreadable)?;
    limits.upload_bytes.admit("a Parquet file", bytes.len())?;
    let file = guarded(|| SerializedFileReader::new(Bytes::from(bytes)))?;
    let groups = file.metadata().row_groups();
    let total = |size: fn(&parquet::file::metadata::RowGroupMetaData) -> i64| {
        groups.iter().map(|group| usize::try_from(size(group)).unwrap_or(usize::MAX)).fold(0, usize::saturating_add)
    };
    limits.cases.admit("the dataset", total(|group| group.num_rows()))?;
    limits.unpacked_bytes.admit("its unpacked size", total(|group| group.total_byte_size()))?;
    // A page is unpacked whole, so a huge cell must be refused before it is read.
    for column in groups.iter().flat_map(|group| group.columns()) {
        let usual_size = column.uncompressed_size() / column.num_values().max(1);
        limits.cell_bytes.admit("a cell", usize::try_from(usual_size / 2).unwrap_or(usize::MAX))?;
    }
    let mut rows = guarded(|| file.get_row_iter(None))?;
    let mut bytes_read = 0;
    for number in 1.. {
        let Some(row) = guarded(|| rows.next().transpose())? else { break };
        let node = object(&row, number)?;
        // A value that many rows share is stored once, so the size that the file states can be far too low.
        bytes_read += node.entries().iter().map(|entry| size_of_text(&entry.value)).sum::<usize>();
        limits.unpacked_bytes.admit("its unpacked size", bytes_read)?;
        intake.accept_object(node, Cells::AllText, options)?;
    }
    Ok(())
}

/// The library panics on some layouts and on some damage.
fn guarded<T>(work: impl FnOnce() -> Result<T, ParquetError>) -> Result<T, Problem> {
    let done = panic::catch_unwind(AssertUnwindSafe(work)).map_err(|_| "its layout is not understood".to_owned());
    let refusal =
        |cause| Problem::new(format!("this cannot be read as Parquet ({cause}); save it again, or as JSON Lines"));
    done.and_then(|done| done.map_err(|error| error.to_string())).map_err(refusal)
}

fn size_of_text(node: &Node) -> usize {
    node.spelling().map_or_else(|| node.to_json().to_string().len(), str::len)
}

fn object(row: &Row, line: u64) -> Result<Node, Problem> {
    let entry = |(name, field): (&String, &Field)| {
        let refuse = |what| Problem::at(line, format!("the column `{name}` holds {what}; save the table without it"));
        let value = match json(field).map_err(refuse)? {
            Value::Null => Node { line, kind: Kind::Text(String::new()) },
            nested @ (Value::Array(_) | Value::Object(_)) => Node::from_json(&nested.to_string(), line)?,
            plain => Node { line, kind: Kind::Text(text::of_json(&plain)) },
        };
        Ok(Entry { key: name.clone(), line, value })
    };
    let columns = row.get_column_iter().filter(|(name, _)| !name.starts_with(PANDAS_INDEX));
    Ok(Node { line, kind: Kind::Map(columns.map(entry).collect::<Result<_, Problem>>()?) })
}

fn json(field: &Field) -> Result<Value, &'static str> {
    // A number keeps its shortest spelling, so 2.0 is 2, and 0.1 in single precision is 0.1.
    let number = |spelling: String| serde_json::from_str(&spelling).unwrap_or(Value::Null);
    Ok(match field {
        Field::Null => Value::Null,
        Field::Bool(flag) => (*flag).into(),
        Field::Str(text) => text.as_str().into(),
        Field::Bytes(bytes) => bytes.as_utf8().map_err(|_| "bytes that are not text")?.into(),
        Field::Float16(value) => number(value.to_string()),
        Field::Float(value) => number(value.to_string()),
        Field::Double(value) => number(value.to_string()),
        Field::Byte(_) | Field::Short(_) | Field::Int(_) | Field::Long(_) => number(field.to_string()),
        Field::UByte(_) | Field::UShort(_) | Field::UInt(_) | Field::ULong(_) => number(field.to_string()),
        Field::Decimal(_) => field.to_string().trim_end_matches('.').into(),
        Field::Date(_) | Field::TimeMillis(_) | Field::TimeMicros(_) => field.to_string().into(),
        Field::TimestampMillis(_) | Field::TimestampMicros(_) => field.to_string().trim_end_matches(" +00:00").into(),
        Field::ListInternal(list) => list.elements().iter().map(json).collect::<Result<_, _>>()?,
        // Every row has every field of a structure, so one that is null was not given.
        Field::Group(row) => (row.get_column_iter().filter(|(_, field)| **field != Field::Null))
            .map(|(name, field)| Ok((name.clone(), json(field)?)))
            .collect::<Result<Value, &str>>()?,
        Field::MapInternal(map) => (map.entries().iter())
            .map(|(key, value)| Ok((text::of_json(&json(key)?), json(value)?)))
            .collect::<Result<Value, &str>>()?,
    })
}
