//! What a profile in `~/.aws` says of where S3 is.

use aws_config::profile::ProfileSet;
use aws_runtime::env_config::property::PropertiesKey;

#[derive(Default)]
pub(super) struct Profile {
    pub(super) region: Option<String>,
    pub(super) endpoint: Option<String>,
    /// All that the files hold.
    pub(super) files: Option<ProfileSet>,
}

impl Profile {
    /// The profile of that `name`, or else the one that the environment selects.
    pub(super) fn read(name: Option<&str>) -> Result<Self, String> {
        let (files, environment, paths) = Default::default();
        let selected = name.map(|name| name.to_owned().into());
        let load = aws_config::profile::load(&files, &environment, &paths, selected);
        // It only reads local files, and so never waits.
        let Some(loaded) = futures::FutureExt::now_or_never(load) else {
            return Ok(Self::default());
        };
        let profiles = loaded.map_err(|error| super::credentials::with_causes(&error))?;
        if let Some(name) = name.filter(|name| profiles.get_profile(name).is_none()) {
            return Err(format!("there is no AWS profile `{}`", name.escape_debug()));
        }
        Ok(Self {
            region: profiles.get("region").map(String::from),
            endpoint: endpoint(&profiles).map(String::from),
            files: Some(profiles),
        })
    }
}

fn endpoint(profiles: &ProfileSet) -> Option<&str> {
    let of_s3 = profiles.get("services").and_then(|services| {
        let key = PropertiesKey::builder()
            .section_key("services")
            .section_name(services)
            .property_name("s3")
            .sub_property_name("endpoint_url");
        profiles.other_sections().get(&key.build().ok()?)
    });
    of_s3.map(String::as_str).or(profiles.get("endpoint_url"))
}
