package io.mpirma.internal.trace;

import java.lang.invoke.SwitchPoint;
import jdk.jfr.FlightRecorder;
import jdk.jfr.FlightRecorderListener;

/** Flips a switch when the recorder starts, or at once if it has. */
record RecorderStart(SwitchPoint started) implements FlightRecorderListener {
  static void flip(SwitchPoint started) {
    FlightRecorder.addListener(new RecorderStart(started));
  }

  @Override
  public void recorderInitialized(FlightRecorder recorder) {
    SwitchPoint.invalidateAll(new SwitchPoint[] {started});
  }
}
