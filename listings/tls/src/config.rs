//! Settings for each end, from PEM files. Reading them blocks, so do it before the loop runs.

use std::path::Path;
use std::sync::Arc;
use std::{fs, io};

use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore, ServerConfig};

/// For a server that presents the certificates in `chain`, its own first.
pub fn server_config(chain: &Path, key: &Path) -> io::Result<Arc<ServerConfig>> {
    let certificates = load(chain, "certificate")?;
    let config = ServerConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()
        .map_err(io::Error::other)?
        .with_no_client_auth()
        .with_single_cert(certificates, load(key, "private key")?.remove(0))
        .map_err(|error| {
            let (chain, key) = (chain.display(), key.display());
            io::Error::other(format!("cannot use {chain} with {key}: {error}"))
        })?;
    Ok(Arc::new(config))
}

/// For a client that trusts the certificates in `roots`, and those that they have signed.
pub fn client_config(roots: &Path) -> io::Result<Arc<ClientConfig>> {
    let mut trusted = RootCertStore::empty();
    for certificate in load(roots, "certificate")? {
        trusted
            .add(certificate)
            .map_err(|error| about(roots, error))?;
    }
    let config = ClientConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()
        .map_err(io::Error::other)?
        .with_root_certificates(trusted)
        .with_no_client_auth();
    Ok(Arc::new(config))
}

/// The cryptography. rustls deprecates `ring`, which builds quickly, for its lack of post-quantum
/// key exchange. To have that, use `aws_lc_rs` here and rustls's default features in Cargo.toml.
#[allow(deprecated)]
fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

/// Every item of one kind in the file. There is at least one.
fn load<T: PemObject>(path: &Path, kind: &str) -> io::Result<Vec<T>> {
    let text = fs::read(path).map_err(|error| about(path, error))?;
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
    match T::pem_slice_iter(text).collect::<Result<Vec<T>, _>>() {
        Ok(items) if items.is_empty() => Err(about(path, format!("no {kind} in PEM form"))),
        result => result.map_err(|error| about(path, error)),
    }
}

fn about(path: &Path, cause: impl std::fmt::Display) -> io::Error {
    io::Error::other(format!("{}: {cause}", path.display()))
}
