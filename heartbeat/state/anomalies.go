package state

import (
	"bytes"
	"encoding/json"
	"slices"

	"qabot/internal/qa"
)

// maxAnomalies bounds the file when a case reports something new each time; the oldest go.
const maxAnomalies = 5000

type anomalyLine struct {
	Format int `json:"format"`
	qa.Anomaly
}

// AddAnomalies adds to the side channel.
func (d *Draft) AddAnomalies(anomalies ...qa.Anomaly) {
	d.anomalies = append(d.anomalies, anomalies...)
}

// encodeAnomalies is the stored file with a line for each anomaly that it lacks.
func (d *Draft) encodeAnomalies() ([]byte, error) {
	stored, err := readFile(d.base, anomaliesFile)
	if err != nil {
		return nil, err
	}
	lines := slices.Collect(bytes.Lines(stored))
	known := make(map[string]bool, len(lines))
	for _, line := range lines {
		known[string(line)] = true
	}
	for _, anomaly := range d.anomalies {
		line, err := json.Marshal(anomalyLine{Format: qa.Format, Anomaly: anomaly})
		if err != nil {
			return nil, err
		}
		if line = append(line, '\n'); !known[string(line)] {
			known[string(line)] = true
			lines = append(lines, line)
		}
	}
	return bytes.Join(lines[max(0, len(lines)-maxAnomalies):], nil), nil
}

// Anomalies lists all that the side channel has, the latest first.
func (d *Draft) Anomalies() ([]qa.Anomaly, error) {
	data, err := d.encodeAnomalies()
	var anomalies []qa.Anomaly
	for text := range bytes.Lines(data) {
		var line anomalyLine
		if json.Unmarshal(text, &line) == nil {
			anomalies = append(anomalies, line.Anomaly)
		}
	}
	slices.Reverse(anomalies)
	return anomalies, err
}
