<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.berth</groupId>
    <artifactId>berth</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>berth-tests</artifactId>
  <description>End-to-end, incident, crash and replay tests, and the benchmark.</description>

  <dependencies>
    <dependency>
      <groupId>dev.berth</groupId>
      <artifactId>berth-cli</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>com.tngtech.archunit</groupId>
      <artifactId>archunit</artifactId>
      <version>1.5.1</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>dev.berth</groupId>
      <artifactId>berth-gpu-activities</artifactId>
      <version>${project.version}</version>
      <type>test-jar</type>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <properties>
    <!-- Whether the tests run only on this machine's own cgroup layout. -->
    <one.view>true</one.view>
    <!-- Which tests run there, as a JUnit tag expression. -->
    <tags>!long</tags>
    <!-- How many test hosts run at once. -->
    <hosts>2</hosts>
    <archives>cli node</archives>
  </properties>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <configuration>
          <skipIfEmpty>true</skipIfEmpty>
        </configuration>
      </plugin>
      <plugin>
        <groupId>org.codehaus.mojo</groupId>
        <artifactId>exec-maven-plugin</artifactId>
        <executions>
          <execution>
            <id>installation</id>
            <phase>pre-integration-test</phase>
            <goals>
              <goal>exec</goal>
            </goals>
            <configuration>
              <executable>${project.basedir}/../packaging/assemble</executable>
              <commandlineArgs>target/installation ${archives}</commandlineArgs>
              <environmentVariables>
                <BERTH_JAVA>${java.home}/bin/java</BERTH_JAVA>
              </environmentVariables>
              <skip>${skipTests}</skip>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-failsafe-plugin</artifactId>
        <configuration>
          <skipITs>false</skipITs>
          <forkCount>${hosts}</forkCount>
          <!-- The clusters come first, so that no host is left waiting for one at the end. -->
          <runOrder>alphabetical</runOrder>
          <!-- Starts the test JVM inside a throwaway host. -->
          <jvm>${project.basedir}/bin/java</jvm>
          <argLine>${test.jvm} --add-exports java.base/sun.nio.ch=ALL-UNNAMED</argLine>
          <classesDirectory>${project.build.outputDirectory}</classesDirectory>
          <trimStackTrace>false</trimStackTrace>
          <environmentVariables>
            <BERTH_JAVA>${java.home}/bin/java</BERTH_JAVA>
            <LC_ALL>C.UTF-8</LC_ALL>
          </environmentVariables>
        </configuration>
        <executions>
          <execution>
            <id>as-is</id>
            <goals>
              <goal>integration-test</goal>
              <goal>verify</goal>
            </goals>
            <configuration>
              <groups>${tags}</groups>
            </configuration>
          </execution>
          <execution>
            <id>v1</id>
            <goals>
              <goal>integration-test</goal>
            </goals>
            <configuration>
              <skipITs>${one.view}</skipITs>
              <groups>every-view</groups>
              <reportNameSuffix>v1</reportNameSuffix>
              <environmentVariables>
                <BERTH_TEST_VIEW>v1</BERTH_TEST_VIEW>
              </environmentVariables>
            </configuration>
          </execution>
          <execution>
            <id>v2</id>
            <goals>
              <goal>integration-test</goal>
            </goals>
            <configuration>
              <skipITs>${one.view}</skipITs>
              <groups>every-view</groups>
              <reportNameSuffix>v2</reportNameSuffix>
              <environmentVariables>
                <BERTH_TEST_VIEW>v2</BERTH_TEST_VIEW>
              </environmentVariables>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <profile>
      <id>long</id>
      <properties>
        <one.view>false</one.view>
        <tags>long</tags>
      </properties>
    </profile>
    <!-- The node's archive takes ten seconds to make, which a few tests would not win back. -->
    <profile>
      <id>quick</id>
      <activation>
        <property>
          <name>quick</name>
        </property>
      </activation>
      <properties>
        <archives>cli</archives>
      </properties>
    </profile>
  </profiles>
</project>
