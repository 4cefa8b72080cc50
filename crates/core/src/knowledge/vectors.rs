//! The embeddings of a knowledge base's passages. A search reads them all, so each number is kept in one byte.

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Vectors {
    dimensions: usize,
    numbers: Vec<i8>,
    /// For each vector, what makes its length 1.
    scales: Vec<f32>,
}

/// Below this, the sum of the products of two vectors fits 32 bits.
const MAX_DIMENSIONS: usize = 1 << 16;

impl Vectors {
    pub fn len(&self) -> usize {
        self.scales.len()
    }

    pub fn is_empty(&self) -> bool {
        self.scales.is_empty()
    }

    /// Adds all of them, or none.
    pub fn extend(&mut self, vectors: &[Vec<f32>]) -> Result<(), String> {
        let dimensions = if self.is_empty() { vectors.first().map_or(0, Vec::len) } else { self.dimensions };
        let rounded = vectors.iter().map(|vector| round(vector, dimensions)).collect::<Result<Vec<_>, _>>()?;
        self.dimensions = dimensions;
        for (numbers, scale) in rounded {
            self.numbers.extend(numbers);
            self.scales.push(scale);
        }
        Ok(())
    }

    pub(super) fn cosines(&self, query: &[f32]) -> Result<Vec<(usize, f32)>, String> {
        let (query, query_scale) = round(query, self.dimensions)?;
        let query: Vec<i16> = query.into_iter().map(i16::from).collect();
        let rows = self.numbers.chunks_exact(self.dimensions).zip(&self.scales);
        Ok(rows.map(|(row, scale)| dot(row, &query) as f32 * scale * query_scale).enumerate().collect())
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let head = (self.dimensions as u32).to_le_bytes().into_iter();
        let scales = self.scales.iter().flat_map(|scale| scale.to_le_bytes());
        head.chain(scales).chain(self.numbers.iter().map(|number| number.cast_unsigned())).collect()
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (head, rest) = bytes.split_first_chunk()?;
        let dimensions = u32::from_le_bytes(*head) as usize;
        if !(1..=MAX_DIMENSIONS).contains(&dimensions) || !rest.len().is_multiple_of(dimensions + 4) {
            return None;
        }
        let (scales, numbers) = rest.split_at(rest.len() / (dimensions + 4) * 4);
        Some(Self {
            dimensions,
            numbers: numbers.iter().map(|number| number.cast_signed()).collect(),
            scales: scales.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect(),
        })
    }
}

fn round(vector: &[f32], dimensions: usize) -> Result<(Vec<i8>, f32), String> {
    if vector.len() != dimensions {
        return Err(format!("an embedding has {} numbers, where the others have {dimensions}", vector.len()));
    }
    let largest = vector.iter().fold(0.0, |largest, number| number.abs().max(largest));
    if largest == 0.0 || dimensions > MAX_DIMENSIONS || vector.iter().any(|number| !number.is_finite()) {
        return Err("an embedding is all zeros, or is out of range".to_owned());
    }
    let numbers: Vec<i8> = vector.iter().map(|number| (number / largest * 127.0).round() as i8).collect();
    let length = numbers.iter().map(|number| f32::from(*number).powi(2)).sum::<f32>().sqrt();
    Ok((numbers, length.recip()))
}

fn dot(row: &[i8], query: &[i16]) -> i32 {
    row.iter().zip(query).map(|(a, b)| i32::from(*a) * i32::from(*b)).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_cosines_and_refuses_what_cannot_be_compared() {
        let mut vectors = Vectors::default();
        vectors.extend(&[vec![3.0, 4.0], vec![-0.02, 0.0]]).unwrap();
        assert!(vectors.extend(&[vec![1.0, 1.0], vec![1.0]]).is_err() && vectors.extend(&[vec![0.0, 0.0]]).is_err());
        let cosines = vectors.cosines(&[10.0, 0.0]).unwrap();
        assert!(cosines.len() == 2 && (cosines[0].1 - 0.6).abs() < 0.005 && (cosines[1].1 + 1.0).abs() < 0.005);
        assert!(vectors.cosines(&[1.0]).is_err());
        let bytes = vectors.to_bytes();
        assert_eq!((Vectors::from_bytes(&bytes), Vectors::from_bytes(&bytes[..9])), (Some(vectors), None));
    }
}
