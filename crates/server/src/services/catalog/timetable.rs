//! Cron patterns in a time zone.

use croner::Cron;
use croner::parser::{CronParser, Seconds, Year};
use evalgate_store::Timestamp;
use jiff::tz::{TimeZone, TimeZoneDatabase};

use crate::{Error, Result};

pub struct Timetable {
    cron: Cron,
    zone: TimeZone,
}

impl Timetable {
    pub fn new(cron: &str, timezone: Option<&str>) -> Result<Self> {
        let parser = CronParser::builder().seconds(Seconds::Disallowed).year(Year::Disallowed).build();
        let cron = parser.parse(cron).map_err(|cause| {
            Error::invalid(format!("`cron` takes five fields, such as `0 6 * * 1-5` for 6:00 on weekdays. {cause}"))
        })?;
        let name = timezone.unwrap_or("UTC").trim();
        // Nodes must agree on a due time, whatever their systems know of time zones.
        let zone = TimeZoneDatabase::bundled().get(name).ok().filter(|zone| zone.iana_name().is_some());
        Ok(Self {
            cron,
            zone: zone.ok_or_else(|| Error::invalid("`timezone` must be an IANA name, such as Europe/Berlin."))?,
        })
    }

    pub fn zone(&self) -> &str {
        self.zone.iana_name().unwrap_or_default()
    }

    pub fn after(&self, moment: Timestamp) -> Result<Timestamp> {
        let second = jiff::Timestamp::from_second(moment.0.div_euclid(1_000_000)).ok();
        let next =
            second.and_then(|it| self.cron.find_next_occurrence(&it.to_zoned_datetime(self.zone.clone()), false).ok());
        next.map(|next| Timestamp(next.timestamp().as_microsecond()))
            .ok_or_else(|| Error::invalid("`cron` names a time that never comes."))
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

    #[test]
    fn a_zone_keeps_the_name_that_it_was_given() {
        let zone = |name| Timetable::new("0 6 * * *", Some(name)).ok().map(|it| it.zone().to_owned());
        for name in ["UTC", "Etc/UTC", "Asia/Calcutta", "US/Eastern", "EST5EDT", "Etc/GMT+5"] {
            assert_eq!(zone(name).as_deref(), Some(name));
        }
        assert_eq!(zone("asia/tokyo").as_deref(), Some("Asia/Tokyo"));
        assert_eq!(zone("Etc/Unknown"), None);
    }
}
