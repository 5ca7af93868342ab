package dev.berth.worker.cluster;

import dev.berth.worker.temporal.Pipe;
import java.io.IOException;
import java.net.Socket;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.util.Arrays;
import java.util.List;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;
import javax.net.ssl.TrustManager;
import javax.net.ssl.TrustManagerFactory;
import javax.net.ssl.X509TrustManager;
import org.jspecify.annotations.Nullable;

/**
 * Puts TLS 1.3 on a socket. Each connection has a context of its own, so it shows the latest
 * certificate, and no session is resumed with an earlier one.
 */
final class Tls {
  /** The protocol of nodes, which begins with a {@link Request}. */
  static final String NODE = "berth/1";

  /** The protocol of Temporal's own clients. */
  static final String GRPC = "h2";

  /** With only Java's first compiler, AES is five times slower than ChaCha20. */
  private static final List<String> CIPHERS =
      List.of("TLS_CHACHA20_POLY1305_SHA256", "TLS_AES_256_GCM_SHA384", "TLS_AES_128_GCM_SHA256");

  private Tls() {}

  /** The server must have the pinned authority's certificate for a gateway, under any name. */
  static SSLSocket asClient(Socket socket, @Nullable Credentials own, String pin)
      throws IOException {
    SSLSocket tls = layer(socket, own, new Pinned(pin, new X509Certificate[0]), NODE);
    tls.startHandshake();
    return tls;
  }

  /** A client may show no certificate, since a node that joins has none yet. */
  static SSLSocket asServer(Socket socket, Credentials own) throws IOException {
    X509Certificate[] authority = {Keys.certificate(own.authority())};
    SSLSocket tls = layer(socket, own, new Pinned(own.pin(), authority), NODE, GRPC);
    tls.setUseClientMode(false);
    tls.setWantClientAuth(true);
    tls.startHandshake();
    return tls;
  }

  /** It closes the socket beneath, since closing TLS waits for a peer that may never read. */
  static Pipe pipe(SSLSocket tls, Socket beneath) throws IOException {
    return new Pipe(tls.getInputStream(), tls.getOutputStream(), beneath);
  }

  private static SSLSocket layer(
      Socket socket, @Nullable Credentials own, TrustManager trust, String... protocols)
      throws IOException {
    socket.setTcpNoDelay(true);
    socket.setKeepAlive(true);
    try {
      KeyStore store = emptyStore();
      if (own != null) {
        Certificate[] chain = {
          Keys.certificate(own.certificate()), Keys.certificate(own.authority())
        };
        store.setKeyEntry("own", Keys.privateKey(own.key()), new char[0], chain);
      }
      KeyManagerFactory keys = KeyManagerFactory.getInstance("SunX509");
      keys.init(store, new char[0]);
      SSLContext context = SSLContext.getInstance("TLSv1.3");
      context.init(keys.getKeyManagers(), new TrustManager[] {trust}, null);
      SSLSocket tls =
          (SSLSocket) context.getSocketFactory().createSocket(socket, null, socket.getPort(), true);
      SSLParameters parameters = tls.getSSLParameters();
      parameters.setProtocols(new String[] {"TLSv1.3"});
      parameters.setCipherSuites(CIPHERS.toArray(String[]::new));
      parameters.setApplicationProtocols(protocols);
      tls.setSSLParameters(parameters);
      return tls;
    } catch (GeneralSecurityException e) {
      throw new IOException("cannot set up TLS: " + e.getMessage(), e);
    }
  }

  /** It stays in memory. PKCS12 would spend tens of milliseconds on encrypting each key. */
  private static KeyStore emptyStore() throws GeneralSecurityException, IOException {
    KeyStore store = KeyStore.getInstance("JKS");
    store.load(null, null);
    return store;
  }

  /** Finds the authority by its digest, in the peer's chain if need be, and lets the JDK judge. */
  private static final class Pinned implements X509TrustManager {
    private final String pin;
    private final X509Certificate[] known;

    Pinned(String pin, X509Certificate[] known) {
      this.pin = pin;
      this.known = known;
    }

    @Override
    public void checkClientTrusted(X509Certificate[] chain, String kind)
        throws CertificateException {
      judge(known).checkClientTrusted(chain, kind);
    }

    @Override
    public void checkServerTrusted(X509Certificate[] chain, String kind)
        throws CertificateException {
      judge(chain).checkServerTrusted(chain, kind);
    }

    @Override
    public X509Certificate[] getAcceptedIssuers() {
      return known.clone();
    }

    private X509TrustManager judge(X509Certificate[] candidates) throws CertificateException {
      X509Certificate authority =
          Arrays.stream(candidates)
              .filter(candidate -> Keys.digest(candidate).equals(pin))
              .findFirst()
              .orElseThrow(() -> new CertificateException("it belongs to another cluster"));
      try {
        KeyStore store = emptyStore();
        store.setCertificateEntry("authority", authority);
        TrustManagerFactory factory = TrustManagerFactory.getInstance("PKIX");
        factory.init(store);
        return (X509TrustManager) factory.getTrustManagers()[0];
      } catch (GeneralSecurityException | IOException e) {
        throw new CertificateException(e);
      }
    }
  }
}
