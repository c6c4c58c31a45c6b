package io.mpirma.examples.cli;

/** Where the jar starts. It alone is compiled for Java 8, so that an old JVM can say what to do. */
public final class JavaCheck {
  private JavaCheck() {}

  public static void main(String[] args) {
    String version = System.getProperty("java.specification.version");
    if (Double.parseDouble(version) < 25) {
      System.err.println(
          "mpi-rma needs JDK 25 or later, but this is Java "
              + version
              + " in "
              + System.getProperty("java.home")
              + ".\nGet one from https://adoptium.net, and put its bin folder first on the PATH.");
      System.exit(1);
    }
    Main.main(args);
  }
}
