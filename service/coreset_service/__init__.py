"""The Kafka consumer, the HTTP API and the command line."""
