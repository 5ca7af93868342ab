package dev.berth.worker.api;

import static dev.berth.model.BerthException.Kind.NOT_FOUND;
import static dev.berth.model.Words.quote;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.eclipse.jetty.util.URIUtil;

/**
 * The table of the local API. A {@code *} in a path stands for one name, and the last is the
 * subject.
 */
public final class Routes {
  /** Answers one kind of request. */
  interface Endpoint {
    void serve(Call call) throws IOException, InterruptedException;
  }

  record Match(Endpoint endpoint, boolean isPublic, String subject) {}

  private record Route(String method, Pattern path, boolean isPublic, Endpoint endpoint) {}

  private final List<Route> routes = new ArrayList<>();

  /** A request for members of the node's group. */
  void add(String method, String path, Endpoint endpoint) {
    routes.add(new Route(method, pattern(path), false, endpoint));
  }

  /** Something that every user of the machine may see. */
  void addPublic(String method, String path, Endpoint endpoint) {
    routes.add(new Route(method, pattern(path), true, endpoint));
  }

  private static Pattern pattern(String path) {
    return Pattern.compile(path.replace("*", "([^/]+)") + "/?");
  }

  Match find(String method, String path) {
    for (Route route : routes) {
      Matcher match = route.path().matcher(path);
      if (route.method().equals(method) && match.matches()) {
        return new Match(
            route.endpoint(),
            route.isPublic(),
            match.groupCount() == 0 ? "" : URIUtil.decodePath(match.group(match.groupCount())));
      }
    }
    throw NOT_FOUND.because("no such request: " + quote(method + " " + path));
  }
}
