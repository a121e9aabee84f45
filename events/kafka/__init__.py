"""The log on Apache Kafka: a topic of one partition for each stream."""
