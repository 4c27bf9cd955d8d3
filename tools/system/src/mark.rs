/// A line such as `//! Unix only: it forks.` in a listing's header.
#[derive(Clone, Debug, PartialEq)]
pub struct Mark {
    /// `Unix` or `Linux`.
    pub system: &'static str,
    pub reason: String,
}

impl Mark {
    pub fn of(source: &str) -> Option<Self> {
        let header = source.lines().map_while(|line| line.strip_prefix("//!"));
        let header = header.map(str::trim).collect::<Vec<_>>().join(" ") + " ";
        ["Unix", "Linux"].into_iter().find_map(|system| {
            let (_, rest) = header.split_once(&format!("{system} only: "))?;
            let reason = rest.split(". ").next()?.trim().to_owned();
            Some(Self { system, reason })
        })
    }

    /// Whether the listing is for `os`, which is spelled as in `std::env::consts::OS`.
    pub fn allows(&self, os: &str) -> bool {
        os == "linux" || (self.system == "Unix" && os != "windows")
    }
}

impl std::fmt::Display for Mark {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} only: {}", self.system, self.reason)
    }
}
