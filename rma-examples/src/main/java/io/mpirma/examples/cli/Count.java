package io.mpirma.examples.cli;

import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.TypeConversionException;

/** Parses a count of things to do or hold, which is positive and fits an array. */
final class Count implements ITypeConverter<Integer> {
  private static final int MOST = 100_000_000;

  @Override
  public Integer convert(String text) {
    if (!text.matches("0*[1-9][0-9]{0,8}") || Integer.parseInt(text) > MOST) {
      throw new TypeConversionException("'" + text + "' is not a whole number from 1 to " + MOST);
    }
    return Integer.valueOf(text);
  }
}
