//! Compactions as plain text.

use foldmark::transcript::text::guttered;

use super::story::{Cited, Story};
use super::{grouped, safe};

/// A line for each compaction.
pub(super) fn table(stories: &[Story<'_>]) -> String {
    let headings =
        "#,Checkpoint,Fold,Before,After,System,Frame,Pinned,State,Recall,Frontier,Lanes e/s/a,Claims,Remarks";
    let row = |story: &Story<'_>| {
        let (report, remarks) = (&story.past.report, story.remarks());
        let mut row = vec![story.number.to_string(), format!("{:.6}", story.past.id), story.fold().to_owned()];
        row.extend([report.tokens_before, report.tokens_after].map(grouped));
        row.extend(story.bands().map(|(_, tokens)| grouped(tokens)));
        row.push(story.lanes().map(|(_, packets)| packets.to_string()).join("/"));
        row.push(story.claims.len().to_string());
        row.push(remarks.into_iter().map(|(remark, _)| remark).collect::<Vec<_>>().join(", "));
        row
    };
    let mut rows: Vec<Vec<String>> = vec![headings.split(',').map(str::to_owned).collect()];
    rows.extend(stories.iter().map(row));
    let last = rows[0].len() - 1;
    let widths: Vec<_> = (0..last).map(|at| rows.iter().map(|row| row[at].len()).max().unwrap_or(0)).collect();
    let line = |row: &Vec<String>| {
        let padded: String = row.iter().zip(&widths).map(|(cell, width)| format!("{cell:>width$}  ")).collect();
        (padded + &row[last]).trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}

/// All about one compaction. A cited line is marked with `>`.
pub(super) fn details(story: &Story<'_>) -> String {
    let lanes = story.lanes().map(|(lane, packets)| format!("{lane} {packets}")).join(", ");
    let report = safe(&story.past.report.to_string());
    let mut text =
        format!("Compaction {}, checkpoint {:.6}\n{report}\nPackets: {lanes}.\n", story.number, story.past.id);
    let changes = story.changes.iter().map(|change| format!("{}: {} ({})\n", change.label, change.what, change.why));
    let sections: [(_, String); 3] = [
        ("Claims", story.claims.iter().map(cited).collect()),
        ("Repairs and drops", changes.collect()),
        ("Quotes", story.quotes.iter().map(cited).collect()),
    ];
    for (title, body) in sections.iter().filter(|(_, body)| !body.is_empty()) {
        text.extend(["\n# ", title, "\n", body]);
    }
    text
}

fn cited(cited: &Cited) -> String {
    let status = cited.status.as_ref().map(|(status, _)| format!("{status}: ")).unwrap_or_default();
    let mut text = format!("{status}{}\n", cited.text);
    for excerpt in &cited.excerpts {
        if excerpt.lines.is_none() {
            text += &format!("  ! {}: damaged, and cannot be read back\n", excerpt.handle);
        }
        for line in excerpt.lines.iter().flatten() {
            let shown: String = line.stretches.iter().map(|(stretch, _)| stretch.as_str()).collect();
            let sign = if line.is_cited() { '>' } else { ' ' };
            text += &format!("  {sign} {}\n", guttered(format_args!("{}:{:<4}", excerpt.handle, line.number), shown));
        }
    }
    text
}
