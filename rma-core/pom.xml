<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>io.mpirma</groupId>
    <artifactId>mpi-rma</artifactId>
    <version>0.4.0</version>
  </parent>

  <artifactId>rma-core</artifactId>
  <name>mpi-rma core</name>
  <description>Typed one-sided MPI windows, collectives, global structures, grids, GPU memory, a ring and a progress engine for Java.</description>

  <build>
    <plugins>
      <!-- Added to the jar, so that the sources compile alike with and without mpi.jar. -->
      <plugin>
        <groupId>org.moditect</groupId>
        <artifactId>moditect-maven-plugin</artifactId>
        <version>1.3.0.Final</version>
        <executions>
          <execution>
            <phase>package</phase>
            <goals>
              <goal>add-module-info</goal>
            </goals>
            <configuration>
              <overwriteExistingFiles>true</overwriteExistingFiles>
              <failOnWarning>false</failOnWarning>
              <jvmVersion>base</jvmVersion>
              <module>
                <moduleInfoSource>
                  module io.mpirma {
                    requires java.logging;
                    requires static jdk.jfr;
                    exports io.mpirma;
                    exports io.mpirma.async;
                    exports io.mpirma.device;
                    exports io.mpirma.global;
                    exports io.mpirma.mailbox;
                    exports io.mpirma.ring;
                    ${exports.with.jar}
                  }
                </moduleInfoSource>
              </module>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <groupId>org.codehaus.mojo</groupId>
        <artifactId>flatten-maven-plugin</artifactId>
      </plugin>
    </plugins>
  </build>
</project>
