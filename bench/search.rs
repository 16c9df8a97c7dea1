//! Building GIN and GiST indexes, and searching them.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use fastrand::Rng;

use crate::cases::Case;
use crate::queries::{check_answer, time};
use crate::report::Report;
use crate::server::Server;

const VOCABULARY: usize = 50_000;

/// Each with its method and key.
const INDEXES: [(&str, &str); 4] = [
    ("jsonb", "gin (details)"),
    ("tsvector", "gin (words)"),
    ("trigram", "gin (title gin_trgm_ops)"),
    ("range", "gist (during)"),
];

/// Made-up words, of which the n-th is about n times rarer than the first, as in real text.
struct Words(Vec<String>);

impl Words {
    fn new() -> Self {
        const STARTS: [&str; 24] = [
            "b", "br", "c", "ch", "d", "f", "g", "gr", "h", "j", "k", "l", "m", "n", "p", "pl", "r", "s", "sh", "st",
            "t", "tr", "v", "w",
        ];
        const ENDS: [&str; 12] = ["a", "e", "i", "o", "u", "an", "el", "ir", "om", "ut", "ea", "ou"];
        let mut random = Rng::with_seed(1);
        let mut word = || {
            let syllables = 0..random.usize(2..=3);
            syllables.flat_map(|_| [STARTS[random.usize(..STARTS.len())], ENDS[random.usize(..ENDS.len())]]).collect()
        };
        Self((0..VOCABULARY).map(|_| word()).collect())
    }

    fn text(&self, random: &mut Rng, count: usize) -> String {
        let word = |_| self.0[(VOCABULARY as f64).powf(random.f64()) as usize - 1].as_str();
        (0..count).map(word).collect::<Vec<_>>().join(" ")
    }

    fn row(&self, id: u64) -> String {
        let random = &mut Rng::with_seed(id);
        let (title, body) = (self.text(random, 5), self.text(random, 20));
        let tags: Vec<_> = (0..3).map(|_| format!(r#""{}""#, self.text(random, 1))).collect();
        let details = format!(
            r#"{{"brand": "b{}", "color": "c{}", "size": {}, "sku": {id}, "tags": [{}]}}"#,
            random.u32(..1000),
            random.u32(..12),
            random.u32(..50),
            tags.join(", ")
        );
        let start = random.u64(..100_000_000);
        let end = start + 10f64.powf(2.0 + 3.0 * random.f64()) as u64;
        format!(r#"{id},{title},{body},"{}","[{start},{end})""#, details.replace('"', r#""""#))
    }

    /// For each index, a search that finds few rows and one that finds about a hundredth of them.
    fn queries(&self) -> [(&'static str, String); 8] {
        let matching = |condition: String| format!("SELECT count(*), sum(id) FROM items WHERE {condition}");
        let ranked = |query: String| {
            let query = format!("to_tsquery('english', '{query}')");
            format!("SELECT id, ts_rank(words, {query}) FROM items WHERE words @@ {query} ORDER BY 2 DESC, 1 LIMIT 10")
        };
        let words = &self.0;
        [
            ("jsonb containment, rare", matching(r#"details @> '{"brand": "b7", "color": "c3"}'"#.into())),
            ("jsonb containment, common", matching(format!(r#"details @> '{{"tags": ["{}"]}}'"#, words[25]))),
            ("Ranked text search, rare", ranked(format!("{} & {}", words[20], words[600]))),
            ("Ranked text search, common", ranked(format!("{} | {}", words[300], words[400]))),
            ("Trigram LIKE, rare", matching(format!("title LIKE '%{}%'", words[3000]))),
            ("Trigram LIKE, common", matching(format!("title LIKE '%{}%'", words[45]))),
            ("Range overlap, rare", matching("during && '[50000000,50001000)'".into())),
            ("Range overlap, common", matching("during && '[50000000,51000000)'".into())),
        ]
    }
}

pub fn run(mut servers: [Server; 2], scratch: &Path, scale: f64, is_cold: bool) -> Result<()> {
    let (words, rows, csv) = (Words::new(), (1e6 * scale) as u64, scratch.join("rows.csv"));
    std::fs::write(&csv, (1..=rows).map(|id| words.row(id) + "\n").collect::<String>())?;
    for server in &mut servers {
        server.query(
            "CREATE EXTENSION pg_trgm; CREATE EXTENSION pg_buffercache;
             CREATE TABLE items (id bigint, title text, body text, details jsonb, during int8range,
                                 words tsvector GENERATED ALWAYS AS (to_tsvector('english', body)) STORED)",
        )?;
        server.copy_in("COPY items FROM STDIN (FORMAT csv)", std::fs::File::open(&csv)?)?;
        ["VACUUM ANALYZE", "CHECKPOINT"].into_iter().try_for_each(|step| server.query(step).map(drop))?;
    }
    let case = |name: String, sql: String| if is_cold { Case::cold(name, sql) } else { Case::warm(name, sql) };
    let mut report = Report::new(if is_cold { "Search, cold" } else { "Search, cached" }, ["PostgreSQL"].into_iter());
    for (name, keys) in INDEXES {
        let build = case(format!("Building the {name} index"), format!("CREATE INDEX ON items USING {keys}"));
        report.add(&build.name, &time_once(&mut servers, &build)?);
    }
    for (name, sql) in words.queries() {
        let (query, [ours, theirs]) = (case(name.into(), sql), &mut servers);
        check_answer(ours, theirs, &query)?;
        report.add(name, &[time(ours, &query, "")?, time(theirs, &query, "")?]);
    }
    report.finish();
    if is_cold { Ok(()) } else { run_writes(&mut servers, rows) }
}

fn run_writes(servers: &mut [Server; 2], rows: u64) -> Result<()> {
    let (many, few) = (rows / 20, rows / 50);
    let copy = "INSERT INTO items SELECT id, title, body, details, during FROM more";
    let mut report = Report::new("Writing for search", ["PostgreSQL"].into_iter());
    for server in &mut *servers {
        server.query(&format!(
            "CREATE TABLE more AS SELECT * FROM items WHERE id <= {many}; CREATE INDEX ON more (id)"
        ))?;
    }
    for (name, sql) in [
        ("to_tsvector", "SELECT sum(length(to_tsvector('english', body))) FROM more".into()),
        ("Adding a twentieth more rows, with all four indexes", copy.into()),
        ("Adding rows one by one", format!("DO $$ BEGIN FOR n IN 1..{few} LOOP {copy} WHERE id = n; END LOOP; END $$")),
    ] {
        report.add(name, &time_once(servers, &Case::warm(name, sql))?);
    }
    report.finish();
    Ok(())
}

/// For what takes long, or cannot be repeated. Its pages are written out before the other server's turn.
fn time_once(servers: &mut [Server; 2], case: &Case) -> Result<Vec<Duration>> {
    let once = |server: &mut Server| {
        server.query(&case.before)?;
        let time = server.time(&case.sql)?;
        server.query("CHECKPOINT").map(|_| time)
    };
    servers.iter_mut().map(once).collect()
}
