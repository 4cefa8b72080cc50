//! Writes the smallest PDF that a reader takes.

/// One page of ASCII lines.
pub fn pdf(title: &str, lines: &[&str]) -> String {
    let shown: String = lines.iter().map(|line| format!("({line}) Tj 0 -14 Td ")).collect();
    pdf_drawing(title, &format!("BT /F 12 Tf 50 700 Td {shown}ET"))
}

/// One page with these operators. `/F` is a font, and `/Page` is the page's own drawing as a form.
pub fn pdf_drawing(title: &str, drawing: &str) -> String {
    let resources = "<< /Font << /F 5 0 R >> /XObject << /Page 4 0 R >> >>";
    let objects = [
        "<< /Type /Catalog /Pages 2 0 R >>".to_owned(),
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>".to_owned(),
        format!("<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents 4 0 R /Resources {resources} >>"),
        format!("<< /Length {} >>\nstream\n{drawing}\nendstream", drawing.len()),
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>".to_owned(),
        format!("<< /Title ({title}) >>"),
    ];
    let mut file = "%PDF-1.4\n".to_owned();
    let mut offsets = String::new();
    for (number, object) in (1..).zip(objects) {
        offsets.push_str(&format!("{:010} 00000 n \n", file.len()));
        file.push_str(&format!("{number} 0 obj\n{object}\nendobj\n"));
    }
    let trailer = format!("trailer\n<< /Size 7 /Root 1 0 R /Info 6 0 R >>\nstartxref\n{}\n%%EOF\n", file.len());
    format!("{file}xref\n0 7\n0000000000 65535 f \n{offsets}{trailer}")
}
