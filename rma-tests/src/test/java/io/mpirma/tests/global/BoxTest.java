package io.mpirma.tests.global;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.mpirma.RangeException;
import io.mpirma.global.Box;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.BiPredicate;
import org.junit.jupiter.api.Test;

class BoxTest {
  private static Box box(long top, long left, long bottom, long right) {
    return Box.of(new long[] {top, left}, new long[] {bottom, right});
  }

  private static Box randomBox(SplittableRandom random) {
    long top = random.nextLong(-4, 4);
    long left = random.nextLong(-4, 4);
    return box(top, left, top + random.nextLong(6), left + random.nextLong(6));
  }

  private static List<List<Long>> cells(Box box) {
    List<List<Long>> cells = new ArrayList<>();
    GridModel.forCells(box, (index, _) -> cells.add(List.of(index[0], index[1])));
    return cells;
  }

  private static List<List<Long>> cellsWhere(BiPredicate<Long, Long> test) {
    return cells(box(-8, -8, 12, 12)).stream()
        .filter(at -> test.test(at.get(0), at.get(1)))
        .toList();
  }

  @Test
  void theArithmeticMatchesSetsOfCells() {
    SplittableRandom random = new SplittableRandom(1);
    for (int round = 0; round < 150; round++) {
      Box one = randomBox(random);
      Box other = randomBox(random);
      long by = random.nextLong(4);
      Box reach = box(-by, -by, by + 1, by + 1);
      assertThat(cellsWhere((i, j) -> one.contains(i, j))).as("%s", one).isEqualTo(cells(one));
      assertThat(cells(one.intersect(other)))
          .as("%s and %s", one, other)
          .isEqualTo(cellsWhere((i, j) -> one.contains(i, j) && other.contains(i, j)));
      assertThat(cells(one.shift(by, -1)))
          .as("%s moved by %d", one, by)
          .isEqualTo(cellsWhere((i, j) -> one.contains(i - by, j + 1)));
      assertThat(cells(one.grow(by)))
          .as("%s grown by %d", one, by)
          .isEqualTo(cellsWhere((i, j) -> reach.shift(i, j).intersect(one).count() > 0));
      assertThat(cells(one.grow(-by)))
          .as("%s shrunk by %d", one, by)
          .isEqualTo(
              cellsWhere((i, j) -> one.contains(i - by, j - by) && one.contains(i + by, j + by)));
    }
  }

  @Test
  void anEmptyResultIsStillAPatchOfTheGrid() {
    Box grid = box(0, 0, 4, 4);
    assertThat(box(6, -3, 9, -1).intersect(grid)).isEqualTo(box(4, 0, 4, 0));
    assertThat(grid.grow(-9)).isEqualTo(box(4, 4, 4, 4));
  }

  @Test
  void aBoxNeedsAnEndAfterEachStart() {
    assertThatThrownBy(() -> box(0, 3, 1, 2)).isInstanceOf(RangeException.class);
    assertThatIllegalArgumentException().isThrownBy(() -> Box.of(new long[1], new long[2]));
    assertThatIllegalArgumentException().isThrownBy(() -> Box.of(new long[0], new long[0]));
  }

  @Test
  void otherAxesAndOverflowsAreRefused() {
    Box box = box(0, 0, 4, 4);
    assertThatIllegalArgumentException()
        .isThrownBy(() -> box.contains(1))
        .withMessage("contains was given 1 axes, but the box [0:4, 0:4] has 2");
    assertThatIllegalArgumentException().isThrownBy(() -> box.shift(1, 2, 3));
    assertThatIllegalArgumentException()
        .isThrownBy(() -> box.intersect(Box.of(new long[1], new long[1])));
    assertThatThrownBy(() -> box.shift(Long.MAX_VALUE, 0)).isInstanceOf(ArithmeticException.class);
    assertThatThrownBy(() -> box.grow(Long.MAX_VALUE)).isInstanceOf(ArithmeticException.class);
  }
}
