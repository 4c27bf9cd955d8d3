//! Words for the failures that rustls describes only by a name from its source.

use std::io;

use rustls::{CertificateError, Error, InvalidMessage};

/// Gives the cause of a failed connection, and the cure if there is one. Other errors pass through.
pub fn explain(error: io::Error) -> io::Error {
    let words = match error.get_ref().and_then(|inner| inner.downcast_ref()) {
        Some(Error::InvalidCertificate(fault)) => {
            format!("invalid peer certificate: {}", certificate(fault))
        }
        Some(Error::InvalidMessage(InvalidMessage::InvalidContentType)) => {
            "the peer does not speak TLS. Check the port".into()
        }
        _ => return error,
    };
    io::Error::new(error.kind(), words)
}

pub(crate) fn certificate(fault: &CertificateError) -> String {
    let words = match fault {
        CertificateError::UnknownIssuer | CertificateError::BadSignature => {
            "none of the trusted roots signed it. Add its issuer's certificate to them"
        }
        CertificateError::ExpiredContext { .. } => "it has expired. Renew it",
        CertificateError::NotValidYetContext { .. } => "it is not valid yet. Check the clock",
        CertificateError::NotValidForNameContext { presented, .. } if presented.is_empty() => {
            "it lists no names, and its CN does not count. \
             Make it with `-addext subjectAltName=DNS:NAME`"
        }
        CertificateError::BadEncoding => "it is damaged",
        CertificateError::Other(other) => match other.0.downcast_ref() {
            Some(webpki::Error::CaUsedAsEndEntity) => {
                "it is marked as an authority's (CA:TRUE), which a server's may not be. Make it \
                 with `-addext basicConstraints=critical,CA:FALSE -addext subjectAltName=DNS:NAME`"
            }
            Some(webpki::Error::UnsupportedCertVersion) => {
                "it is older than X.509 version 3. Make it with a subjectAltName extension"
            }
            _ => return other.to_string(),
        },
        _ => return fault.to_string(),
    };
    words.into()
}
