//! One attempt at one URL.

use crate::client::Client;
use crate::console::Console;
use crate::decode::{Image, decode};
use crate::error::LoadError;
use crate::fetch::{fetch, redirect_target};
use crate::hosts::Hosts;
use crate::link::{Link, host};
use crate::save::Folder;
use std::ops::ControlFlow::{self, Break, Continue};
use tokio_util::sync::CancellationToken;
use url::Url;

const MAX_REDIRECTS: usize = 10;

pub struct Loader<'a> {
    pub client: Client,
    pub folder: Option<&'a Folder>,
    /// With `--patience`.
    pub hosts: Option<&'a Hosts<'a>>,
    pub console: &'a Console,
    pub stop: &'a CancellationToken,
}

impl Loader<'_> {
    pub async fn load(&self, link: &Link) -> Result<Image, LoadError> {
        let first = link.url()?;
        if let Some(hosts) = self.hosts {
            hosts.enter(link).await;
        }
        let mut url = first.clone();
        for _ in 0..=MAX_REDIRECTS {
            let request = async || self.request(link, &url).await;
            let step = match self.hosts.zip(host(&url)) {
                Some((hosts, name)) => hosts.in_turn(link, name, request).await,
                None => request().await,
            };
            match step? {
                Break(image) => return Ok(image),
                Continue(location) => url = redirect_target(first, &url, location)?,
            }
        }
        Err(LoadError::Redirect("too many redirects"))
    }

    /// Gives the image, or where to ask next.
    async fn request(&self, link: &Link, url: &Url) -> Result<ControlFlow<Image, Url>, LoadError> {
        link.is_tried.set(true);
        let (image, bytes) = match fetch(&self.client, url).await? {
            Continue(location) => return Ok(Continue(location)),
            Break(body) => decode(body).await?,
        };
        let Some(folder) = self.folder else { return Ok(Break(image)) };
        if let Err(error) = folder.save(link, image.format, bytes).await {
            if folder.is_unusable(&error) && !self.stop.is_cancelled() {
                self.stop.cancel();
                let folder = folder.path.display();
                self.console.note(&format!("stopping: cannot save in {folder}: {error}"));
            }
            return Err(LoadError::Save(error));
        }
        Ok(Break(image))
    }
}
