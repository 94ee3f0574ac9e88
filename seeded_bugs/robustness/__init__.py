"""Generated pairs of a correct solver and a faulty twin, to count false alarms and false passes."""
