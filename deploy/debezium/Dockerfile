# Kafka Connect with Debezium's PostgreSQL connector, running connector.json.
FROM maven:3.10-eclipse-temurin-25 AS plugins
WORKDIR /source
COPY pom.xml .
RUN mvn -q -B validate dependency:copy-dependencies -DincludeScope=runtime -DoutputDirectory=/plugins/postgres

FROM apache/kafka:4.4.0
COPY --from=plugins /plugins /opt/plugins
COPY connect.properties connector.json /etc/connect/
CMD ["/opt/kafka/bin/connect-standalone.sh", "/etc/connect/connect.properties", "/etc/connect/connector.json"]
