<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <groupId>io.mpirma</groupId>
  <artifactId>mpi-rma</artifactId>
  <version>0.4.0</version>
  <packaging>pom</packaging>

  <name>mpi-rma for Java</name>
  <description>Typed one-sided MPI windows for Java.</description>
  <inceptionYear>2026</inceptionYear>
  <licenses>
    <license>
      <name>MIT</name>
      <url>https://opensource.org/license/mit</url>
    </license>
  </licenses>
  <developers>
    <developer>
      <name>The mpi-rma for Java authors</name>
    </developer>
  </developers>

  <modules>
    <module>rma-core</module>
    <module>rma-examples</module>
    <module>rma-tests</module>
  </modules>

  <properties>
    <maven.compiler.release>25</maven.compiler.release>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
    <project.build.outputTimestamp>2026-12-25T00:00:00Z</project.build.outputTimestamp>
    <!-- Sources that @MpiTest and the tools share; rma-core has none. -->
    <launcher>${project.basedir}/src/main/launcher</launcher>
    <checker.version>4.4.0</checker.version>
    <errorprone.version>2.53.0</errorprone.version>
    <!-- The Open MPI Java bindings. The scripts put the jar here; a link to your own works too. -->
    <mpi.jar>${env.HOME}/.cache/mpi-rma/mpi.jar</mpi.jar>
    <sources.without.jar>**/openmpi/**</sources.without.jar>
    <package.without.jar>io.mpirma.openmpi</package.without.jar>
    <exports.with.jar></exports.with.jar>
  </properties>

  <dependencies>
    <dependency>
      <groupId>org.checkerframework</groupId>
      <artifactId>checker-qual</artifactId>
      <version>${checker.version}</version>
      <scope>provided</scope>
    </dependency>
  </dependencies>

  <build>
    <resources>
      <resource>
        <directory>src/main/resources</directory>
      </resource>
      <resource>
        <directory>..</directory>
        <includes>
          <include>LICENSE</include>
        </includes>
        <targetPath>META-INF</targetPath>
      </resource>
      <resource>
        <directory>${launcher}</directory>
        <includes>
          <include>**/*.properties</include>
        </includes>
      </resource>
    </resources>
    <pluginManagement>
      <plugins>
        <plugin>
          <artifactId>maven-clean-plugin</artifactId>
          <version>3.5.0</version>
        </plugin>
        <plugin>
          <artifactId>maven-resources-plugin</artifactId>
          <version>3.5.0</version>
        </plugin>
        <plugin>
          <artifactId>maven-jar-plugin</artifactId>
          <version>3.5.1</version>
        </plugin>
        <plugin>
          <artifactId>maven-surefire-plugin</artifactId>
          <version>3.5.6</version>
          <configuration>
            <!-- Every test is in rma-tests. -->
            <skip>true</skip>
          </configuration>
        </plugin>
        <plugin>
          <artifactId>maven-install-plugin</artifactId>
          <version>3.1.4</version>
        </plugin>
        <plugin>
          <artifactId>maven-dependency-plugin</artifactId>
          <version>3.8.1</version>
        </plugin>
        <!-- The installed POM stands alone: no parent, and no path to this machine's mpi.jar. -->
        <plugin>
          <groupId>org.codehaus.mojo</groupId>
          <artifactId>flatten-maven-plugin</artifactId>
          <version>1.7.3</version>
          <executions>
            <execution>
              <phase>package</phase>
              <goals>
                <goal>flatten</goal>
              </goals>
              <configuration>
                <flattenMode>ossrh</flattenMode>
                <outputDirectory>${project.build.directory}</outputDirectory>
                <pomElements>
                  <inceptionYear>resolve</inceptionYear>
                  <profiles>remove</profiles>
                </pomElements>
              </configuration>
            </execution>
          </executions>
        </plugin>
      </plugins>
    </pluginManagement>
    <plugins>
      <!-- Finds an installed JDK 25, so that Maven itself may run on an older one. -->
      <plugin>
        <artifactId>maven-toolchains-plugin</artifactId>
        <version>3.2.0</version>
        <executions>
          <execution>
            <goals>
              <goal>select-jdk-toolchain</goal>
            </goals>
            <configuration>
              <version>[25,)</version>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <version>3.14.1</version>
        <configuration>
          <compileSourceRoots>
            <root>${project.build.sourceDirectory}</root>
            <root>${launcher}</root>
          </compileSourceRoots>
          <excludes>
            <exclude>${sources.without.jar}</exclude>
          </excludes>
          <testExcludes>
            <testExclude>${sources.without.jar}</testExclude>
          </testExcludes>
        </configuration>
        <executions>
          <execution>
            <id>default-testCompile</id>
            <configuration>
              <compileSourceRoots combine.self="override">
                <root>${project.build.testSourceDirectory}</root>
              </compileSourceRoots>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <profile>
      <id>bindings</id>
      <activation>
        <file>
          <exists>${mpi.jar}</exists>
        </file>
      </activation>
      <properties>
        <sources.without.jar>none</sources.without.jar>
        <package.without.jar>none</package.without.jar>
        <exports.with.jar>exports io.mpirma.openmpi;</exports.with.jar>
      </properties>
      <dependencies>
        <!-- No repository has this jar; system scope is "provided" with a path. -->
        <dependency>
          <groupId>org.open-mpi</groupId>
          <artifactId>mpi</artifactId>
          <version>local</version>
          <scope>system</scope>
          <systemPath>${mpi.jar}</systemPath>
          <optional>true</optional>
        </dependency>
      </dependencies>
    </profile>

    <!-- Lint and Error Prone, on all code. -Dquick leaves them out. -->
    <profile>
      <id>checks</id>
      <activation>
        <property>
          <name>!quick</name>
        </property>
      </activation>
      <build>
        <plugins>
          <plugin>
            <artifactId>maven-compiler-plugin</artifactId>
            <configuration>
              <fork>true</fork>
              <proc>none</proc>
              <showWarnings>true</showWarnings>
              <annotationProcessorPaths>
                <path>
                  <groupId>org.checkerframework</groupId>
                  <artifactId>checker</artifactId>
                  <version>${checker.version}</version>
                </path>
                <path>
                  <groupId>com.google.errorprone</groupId>
                  <artifactId>error_prone_core</artifactId>
                  <version>${errorprone.version}</version>
                </path>
              </annotationProcessorPaths>
              <compilerArgs>
                <arg>-Werror</arg>
                <!-- These two only report that the checkers claim no annotation, and that a
                     library's manifest names a jar that is not there. -->
                <arg>-Xlint:all,-processing,-path</arg>
                <arg>-XDcompilePolicy=simple</arg>
                <arg>--should-stop=ifError=FLOW</arg>
                <!-- BrokenProtocol keeps an error in a static field, as its handlers can make no call. -->
                <arg>-Xplugin:ErrorProne -Xep:StaticAssignmentOfThrowable:OFF</arg>
                <arg>-J-XX:TieredStopAtLevel=1</arg>
                <arg>-J--add-exports=jdk.compiler/com.sun.tools.javac.api=ALL-UNNAMED</arg>
                <arg>-J--add-exports=jdk.compiler/com.sun.tools.javac.code=ALL-UNNAMED</arg>
                <arg>-J--add-exports=jdk.compiler/com.sun.tools.javac.file=ALL-UNNAMED</arg>
                <arg>-J--add-exports=jdk.compiler/com.sun.tools.javac.main=ALL-UNNAMED</arg>
                <arg>-J--add-exports=jdk.compiler/com.sun.tools.javac.model=ALL-UNNAMED</arg>
                <arg>-J--add-exports=jdk.compiler/com.sun.tools.javac.parser=ALL-UNNAMED</arg>
                <arg>-J--add-exports=jdk.compiler/com.sun.tools.javac.processing=ALL-UNNAMED</arg>
                <arg>-J--add-exports=jdk.compiler/com.sun.tools.javac.tree=ALL-UNNAMED</arg>
                <arg>-J--add-exports=jdk.compiler/com.sun.tools.javac.util=ALL-UNNAMED</arg>
                <arg>-J--add-opens=jdk.compiler/com.sun.tools.javac.code=ALL-UNNAMED</arg>
                <arg>-J--add-opens=jdk.compiler/com.sun.tools.javac.comp=ALL-UNNAMED</arg>
              </compilerArgs>
            </configuration>
          </plugin>
        </plugins>
      </build>
    </profile>

    <!-- On source only, with the compiler of the profile above. -->
    <profile>
      <id>checker-framework</id>
      <activation>
        <property>
          <name>!quick</name>
        </property>
      </activation>
      <build>
        <plugins>
          <plugin>
            <artifactId>maven-compiler-plugin</artifactId>
            <executions>
              <!-- A pass of its own, or it would write its inferred annotations into the jar. -->
              <execution>
                <id>checker-framework</id>
                <phase>process-resources</phase>
                <goals>
                  <goal>compile</goal>
                </goals>
                <configuration>
                  <proc>only</proc>
                  <!-- It runs for minutes, so the optimizing compiler pays. -->
                  <compilerArgs combine.children="append">
                    <arg>-J-XX:TieredStopAtLevel=4</arg>
                    <arg>-J-XX:+UseSerialGC</arg>
                    <arg>-J-Xms2g</arg>
                    <!-- It times garbage collection by the clock, so a busy machine would fail it. -->
                    <arg>-AnoWarnMemoryConstraints</arg>
                  </compilerArgs>
                  <annotationProcessors>
                    <processor>org.checkerframework.checker.nullness.NullnessChecker</processor>
                    <processor>org.checkerframework.checker.resourceleak.ResourceLeakChecker</processor>
                  </annotationProcessors>
                </configuration>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>

    <!-- Sources and Javadoc of the two libraries. With -Dquick, ask for it: -P docs. -->
    <profile>
      <id>docs</id>
      <activation>
        <property>
          <name>!quick</name>
        </property>
      </activation>
      <build>
        <plugins>
          <plugin>
            <artifactId>maven-resources-plugin</artifactId>
            <executions>
              <execution>
                <id>javadoc-licence</id>
                <phase>prepare-package</phase>
                <goals>
                  <goal>copy-resources</goal>
                </goals>
                <configuration>
                  <outputDirectory>${project.build.directory}/reports/apidocs</outputDirectory>
                  <resources>
                    <resource>
                      <directory>${project.build.outputDirectory}</directory>
                      <includes>
                        <include>META-INF/LICENSE</include>
                      </includes>
                    </resource>
                  </resources>
                </configuration>
              </execution>
            </executions>
          </plugin>
          <plugin>
            <artifactId>maven-source-plugin</artifactId>
            <version>3.3.1</version>
            <executions>
              <execution>
                <goals>
                  <goal>jar-no-fork</goal>
                </goals>
              </execution>
            </executions>
          </plugin>
          <plugin>
            <artifactId>maven-javadoc-plugin</artifactId>
            <version>3.12.0</version>
            <executions>
              <execution>
                <goals>
                  <goal>jar</goal>
                </goals>
                <configuration>
                  <doclint>all</doclint>
                  <failOnWarnings>true</failOnWarnings>
                  <legacyMode>true</legacyMode>
                  <notimestamp>true</notimestamp>
                  <quiet>true</quiet>
                  <sourcepath>${project.build.sourceDirectory}:${launcher}</sourcepath>
                  <!-- Packages, not files: the rest must still resolve their imports. -->
                  <excludePackageNames>io.mpirma.internal.*:io.mpirma.junit.internal:io.mpirma.junit.internal.*:${package.without.jar}</excludePackageNames>
                </configuration>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>

    <!-- For a build that runs beside the tests, and must leave their classes alone. -->
    <profile>
      <id>aside</id>
      <build>
        <directory>${project.basedir}/target/aside</directory>
      </build>
    </profile>
  </profiles>
</project>
