package dev.berth.worker.cluster;

import java.io.IOException;
import java.math.BigInteger;
import java.security.KeyPair;
import java.security.PrivateKey;
import java.security.PublicKey;
import java.security.SecureRandom;
import java.time.Duration;
import java.time.Instant;
import java.util.Date;
import org.bouncycastle.asn1.x500.X500Name;
import org.bouncycastle.asn1.x500.X500NameBuilder;
import org.bouncycastle.asn1.x500.style.BCStyle;
import org.bouncycastle.asn1.x509.BasicConstraints;
import org.bouncycastle.asn1.x509.ExtendedKeyUsage;
import org.bouncycastle.asn1.x509.Extension;
import org.bouncycastle.asn1.x509.GeneralName;
import org.bouncycastle.asn1.x509.GeneralNames;
import org.bouncycastle.asn1.x509.KeyPurposeId;
import org.bouncycastle.asn1.x509.KeyUsage;
import org.bouncycastle.cert.X509v3CertificateBuilder;
import org.bouncycastle.cert.jcajce.JcaX509v3CertificateBuilder;
import org.bouncycastle.operator.OperatorCreationException;
import org.bouncycastle.operator.jcajce.JcaContentSignerBuilder;
import org.bouncycastle.util.IPAddress;

/** Signs certificates that last for {@code lifetime}, with an authority's credentials. */
record Certificates(Credentials authority, Duration lifetime) {
  /** Every node pins it, so it must outlast the cluster. */
  private static final Duration AUTHORITY_LIFETIME = Duration.ofDays(100 * 365);

  private static final X500Name AUTHORITY = named("Berth cluster authority");

  static Credentials newAuthority(Instant now) throws IOException {
    KeyPair keys = Keys.generate();
    String certificate =
        sign(
            draft(AUTHORITY, keys.getPublic(), now, AUTHORITY_LIFETIME)
                .addExtension(Extension.basicConstraints, true, new BasicConstraints(0))
                .addExtension(Extension.keyUsage, true, new KeyUsage(KeyUsage.keyCertSign)),
            keys.getPrivate());
    return new Credentials(Keys.pem(keys.getPrivate()), certificate, certificate);
  }

  /** Valid only for client authentication, so its holder cannot impersonate the gateway. */
  String forClient(String name, PublicKey key, Instant now) throws IOException {
    return sign(leaf(name, key, now, KeyPurposeId.id_kp_clientAuth));
  }

  String forGateway(String name, PublicKey key, String host, Instant now) throws IOException {
    int kind = IPAddress.isValid(host) ? GeneralName.iPAddress : GeneralName.dNSName;
    return sign(
        leaf(name, key, now, KeyPurposeId.id_kp_serverAuth)
            .addExtension(
                Extension.subjectAlternativeName,
                false,
                new GeneralNames(new GeneralName(kind, host))));
  }

  private X509v3CertificateBuilder leaf(String name, PublicKey key, Instant now, KeyPurposeId use)
      throws IOException {
    return draft(named(name), key, now, lifetime)
        .addExtension(Extension.basicConstraints, true, new BasicConstraints(false))
        .addExtension(Extension.keyUsage, true, new KeyUsage(KeyUsage.digitalSignature))
        .addExtension(Extension.extendedKeyUsage, false, new ExtendedKeyUsage(use));
  }

  private static X509v3CertificateBuilder draft(
      X500Name subject, PublicKey key, Instant now, Duration lifetime) {
    return new JcaX509v3CertificateBuilder(
        AUTHORITY,
        new BigInteger(127, new SecureRandom()),
        Date.from(now.minus(Credentials.BACKDATED)),
        Date.from(now.plus(lifetime)),
        subject,
        key);
  }

  private String sign(X509v3CertificateBuilder draft) throws IOException {
    return sign(draft, Keys.privateKey(authority.key()));
  }

  private static String sign(X509v3CertificateBuilder draft, PrivateKey key) throws IOException {
    try {
      return Keys.pem(
          "CERTIFICATE",
          draft.build(new JcaContentSignerBuilder("SHA256withECDSA").build(key)).getEncoded());
    } catch (OperatorCreationException e) {
      throw new IOException("cannot sign a certificate: " + e.getMessage(), e);
    }
  }

  private static X500Name named(String name) {
    return new X500NameBuilder().addRDN(BCStyle.CN, name).build();
  }
}
