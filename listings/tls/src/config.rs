//! Settings for each end, from PEM files. Reading them blocks, so do it before the loop runs.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::{self, PemObject};
use rustls::{ClientConfig, Error, RootCertStore, ServerConfig};

use crate::explain;

const MAX_BYTES: u64 = 16 << 20;
const UNUSABLE_KEY: &str = "the key is damaged, or is not one of the supported kinds: \
                            RSA of 2048 to 4096 bits, ECDSA on P-256 or P-384, and Ed25519";
const ENCRYPTED_KEY: &str = "the key is encrypted. Decrypt it with `openssl pkey -in OLD -out NEW`";

/// For a server that presents the certificates in `chain`, its own first.
pub fn server_config(chain: &Path, key: &Path) -> io::Result<Arc<ServerConfig>> {
    let certificates = load(chain, "certificate")?;
    let config = ServerConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()
        .map_err(io::Error::other)?
        .with_no_client_auth()
        .with_single_cert(certificates, load(key, "private key")?.remove(0))
        .map_err(|error| match error {
            Error::InconsistentKeys(_) => {
                let chain = chain.display();
                about(
                    key,
                    format!("not the key of the first certificate in {chain}"),
                )
            }
            Error::General(_) => about(key, UNUSABLE_KEY),
            error => bad_certificate(chain, error),
        })?;
    Ok(Arc::new(config))
}

/// For a client that trusts the certificates in `roots`, and those that they have signed.
pub fn client_config(roots: &Path) -> io::Result<Arc<ClientConfig>> {
    let mut trusted = RootCertStore::empty();
    for certificate in load(roots, "certificate")? {
        trusted
            .add(certificate)
            .map_err(|error| bad_certificate(roots, error))?;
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
    let mut text = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES).read_to_end(&mut text))
        .map_err(|error| about(path, error))?;
    if text.len() as u64 == MAX_BYTES {
        return Err(about(path, format!("too large to be a {kind}")));
    }
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
    let has = |marker| String::from_utf8_lossy(text).contains(marker);
    let fault = match T::pem_slice_iter(text).collect::<Result<Vec<T>, _>>() {
        Ok(items) if !items.is_empty() => return Ok(items),
        Ok(_) if kind == "private key" && has("BEGIN ENCRYPTED") => ENCRYPTED_KEY,
        Ok(_) => &format!("no {kind} in PEM form"),
        Err(_) if has("Proc-Type: 4,ENCRYPTED") => ENCRYPTED_KEY,
        Err(pem::Error::Base64Decode(_)) => "damaged: the text between BEGIN and END is not base64",
        Err(_) => "cut short or damaged: a BEGIN or END line is incomplete or missing",
    };
    Err(about(path, fault))
}

fn bad_certificate(path: &Path, error: Error) -> io::Error {
    match error {
        Error::InvalidCertificate(fault) => about(
            path,
            format!("invalid certificate: {}", explain::certificate(&fault)),
        ),
        error => about(path, error),
    }
}

fn about(path: &Path, cause: impl std::fmt::Display) -> io::Error {
    io::Error::other(format!("{}: {cause}", path.display()))
}
