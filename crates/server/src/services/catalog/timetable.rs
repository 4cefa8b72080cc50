//! Cron patterns in a time zone.

use chrono_tz::Tz;
use croner::Cron;
use croner::parser::{CronParser, Seconds, Year};
use evalgate_store::Timestamp;

use crate::{Error, Result};

pub struct Timetable {
    cron: Cron,
    zone: Tz,
}

impl Timetable {
    pub fn new(cron: &str, timezone: Option<&str>) -> Result<Self> {
        let parser = CronParser::builder().seconds(Seconds::Disallowed).year(Year::Disallowed).build();
        let cron = parser.parse(cron).map_err(|cause| {
            Error::invalid(format!("`cron` takes five fields, such as `0 6 * * 1-5` for 6:00 on weekdays. {cause}"))
        })?;
        let name = timezone.unwrap_or("UTC").trim();
        let zone = chrono_tz::TZ_VARIANTS.into_iter().find(|zone| zone.name().eq_ignore_ascii_case(name));
        Ok(Self {
            cron,
            zone: zone.ok_or_else(|| Error::invalid("`timezone` must be an IANA name, such as Europe/Berlin."))?,
        })
    }

    pub fn zone(&self) -> &'static str {
        self.zone.name()
    }

    pub fn after(&self, moment: Timestamp) -> Result<Timestamp> {
        let second = Timestamp(moment.0 - moment.0.rem_euclid(1_000_000)).utc().with_timezone(&self.zone);
        let next = self.cron.find_next_occurrence(&second, false);
        next.map(|next| next.to_utc().into()).map_err(|_| Error::invalid("`cron` names a time that never comes."))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn next(cron: &str, after: &str) -> String {
        let after = after.parse::<chrono::DateTime<chrono::Utc>>().unwrap().into();
        Timetable::new(cron, Some("europe/berlin")).unwrap().after(after).unwrap().to_string()
    }

    #[test]
    fn a_daily_time_comes_once_a_day_when_the_clocks_change() {
        assert_eq!(next("0 6 * * *", "2026-03-28T05:00:00.4Z"), "2026-03-29T04:00:00.000Z");
        assert_eq!(next("30 2 * * *", "2026-03-28T01:30:00Z"), "2026-03-29T01:00:00.000Z");
        assert_eq!(next("30 2 * * *", "2026-10-25T00:30:00Z"), "2026-10-26T01:30:00.000Z");
        assert_eq!(next("30 2 * * *", "2026-10-25T01:10:00Z"), "2026-10-26T01:30:00.000Z");
        assert!(Timetable::new("* * * * * *", None).is_err());
    }
}
