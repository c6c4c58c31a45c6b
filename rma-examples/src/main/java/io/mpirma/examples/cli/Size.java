package io.mpirma.examples.cli;

import java.math.BigDecimal;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.TypeConversionException;

/** Parses a size as people type it. Every prefix is a power of 1024. */
public final class Size implements ITypeConverter<Integer> {
  private static final int MOST = 1 << 30;
  private static final Pattern FORM = Pattern.compile("([0-9]+(?:\\.[0-9]+)?)\\h*(?:([kmg])i?)?b?");

  @Override
  public Integer convert(String text) {
    Matcher parts = FORM.matcher(text.strip().toLowerCase(Locale.ROOT));
    String number = parts.matches() ? parts.group(1) : null;
    if (number != null) {
      String prefix = parts.group(2);
      long unit = prefix == null ? 1 : 1024L << (10 * "kmg".indexOf(prefix));
      BigDecimal bytes = new BigDecimal(number).multiply(BigDecimal.valueOf(unit));
      if (bytes.signum() > 0
          && bytes.compareTo(BigDecimal.valueOf(MOST)) <= 0
          && bytes.stripTrailingZeros().scale() <= 0) {
        return bytes.intValue();
      }
    }
    throw new TypeConversionException(
        "'" + text + "' is not a size of 1 B to 1 GiB in whole bytes, such as 4096, 4k or 12M");
  }
}
