package io.mpirma.examples.cli;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;

/**
 * The words after {@code java}, split where the program is named. Only {@code java} judges them, so
 * an option that is unknown here reaches it all the same.
 *
 * @param options each is one word, or two with its value
 * @param program from the class, source file, {@code -jar}, {@code -m} or argument file onwards
 */
record JavaArguments(List<List<String>> options, List<String> program) {
  /** Options whose value is the next word, which would otherwise pass for the program's name. */
  private static final Pattern BEFORE_A_VALUE =
      Pattern.compile(
          "-(n|p|cp|classpath)|--(ranks|launcher|source|[a-z-]+-(path|modules?|access)|add-[a-z]+)");

  /** These choose the class path themselves. An argument file may, and may name the program. */
  private static final Pattern PACKAGED = Pattern.compile("-jar|-m|--module(=.*)?|@.*");

  static JavaArguments split(List<String> words) {
    List<List<String>> options = new ArrayList<>();
    int at = 0;
    while (at < words.size()
        && words.get(at).startsWith("-")
        && !PACKAGED.matcher(words.get(at)).matches()) {
      int length = BEFORE_A_VALUE.matcher(words.get(at)).matches() ? 2 : 1;
      options.add(words.subList(at, Math.min(at + length, words.size())));
      at += options.getLast().size();
    }
    return new JavaArguments(options, words.subList(at, words.size()));
  }

  /** The name of an option, without its value. */
  static String name(List<String> option) {
    return option.getFirst().split("=", 2)[0];
  }

  /** The one that {@code java} would use for a main class. */
  String classPath() {
    return last("-cp", "-classpath", "--class-path")
        .orElse(System.getenv().getOrDefault("CLASSPATH", "."));
  }

  /** Whether the program would miss a library that is added to {@link #classPath}. */
  boolean needsModules() {
    return PACKAGED.matcher(program.getFirst()).matches()
        || last("-p", "--module-path").isPresent();
  }

  private Optional<String> last(String... names) {
    return options.reversed().stream()
        .filter(option -> List.of(names).contains(name(option)))
        .map(it -> it.size() == 2 ? it.getLast() : it.getFirst().replaceFirst("^[^=]*=", ""))
        .findFirst();
  }
}
