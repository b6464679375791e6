package main

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"image"
	"os"
	"strconv"
	"strings"
	"time"

	"screen/bench"
	"screen/result"
	"screen/threshold"
)

func parseSLO(text string) (slo result.SLO, err error) {
	limits := map[string]*float64{
		"ttft": &slo.TTFT, "itl": &slo.ITL, "tpot": &slo.ITL, "e2e": &slo.E2E, "e2el": &slo.E2E,
	}
	for part := range strings.SplitSeq(strings.ToLower(text), ",") {
		name, limit, _ := strings.Cut(strings.ReplaceAll(part, " ", ""), ":")
		// A bare number is seconds elsewhere here and milliseconds in vLLM, so a unit is required.
		d, err := time.ParseDuration(limit)
		if limits[name] == nil || err != nil || d <= 0 {
			return slo, errors.New("write limits with units, like ttft:500ms,itl:50ms,e2e:10s")
		}
		*limits[name] = result.Millis(d)
	}
	return slo, nil
}

func parseSeed(text string) (uint64, error) {
	seed, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return 0, errors.New("give a whole number from 0 up")
	}
	return seed, nil
}

func parseArrival(text string) (bench.Arrival, error) {
	if text == "" {
		return "", errors.New("choose poisson, constant or gamma:K")
	}
	return bench.Arrival(text), nil
}

func parseImage(text string) (image.Point, error) {
	width, height, _ := strings.Cut(strings.ToLower(text), "x")
	x, errX := positive(integer)(width)
	y, errY := positive(integer)(height)
	if errX != nil || errY != nil {
		return image.Point{}, errors.New("write a size like 640x480")
	}
	return image.Pt(x, y), nil
}

// parseShard reads I/N, or N alone where a scheduler gives I.
func parseShard(text string) (*result.Shard, error) {
	index, count, both := strings.Cut(text, "/")
	if !both {
		index, count = cmp.Or(os.Getenv("JOB_COMPLETION_INDEX"), os.Getenv("SLURM_PROCID")), text
	}
	n, errCount := integer(count)
	i, errIndex := integer(index)
	if errCount != nil || errIndex != nil {
		return nil, errors.New("write I/N, with I from 0 to N-1; N alone needs JOB_COMPLETION_INDEX or SLURM_PROCID")
	}
	return &result.Shard{Index: i, Count: n}, nil
}

func parseMoment(text string) (time.Time, error) {
	if seconds, err := strconv.ParseFloat(text, 64); err == nil && seconds > 1e9 && seconds < 1e11 {
		return time.UnixMilli(int64(seconds * 1000)).UTC(), nil
	}
	moment, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return moment, errors.New("give Unix seconds, or a time like 2027-01-02T15:04:05Z")
	}
	return moment.UTC(), nil
}

func parsePin(text string) (result.Pin, error) {
	path, sum, _ := strings.CutLast(text, "=")
	if raw, err := hex.DecodeString(sum); path == "" || err != nil || len(raw) != 32 {
		return result.Pin{}, errors.New("write PATH=SHA256, with all 64 hex digits")
	}
	return result.Pin{Path: path, SHA256: strings.ToLower(sum)}, nil
}

func parseAttachment(text string) (bench.Attachment, error) {
	name, path, _ := strings.Cut(text, "=")
	if name == "" || path == "" {
		return bench.Attachment{}, errors.New("write NAME=FILE.json")
	}
	return bench.Attachment{Name: name, Path: path}, nil
}

func parseGate(text string) (result.Gate, error) {
	name, margin, found := strings.Cut(text, "=")
	if !found || strings.Contains(text, ",") {
		return result.Gate{}, errors.New("write one METRIC=MARGIN, like chunk_gap_ms_p99=20%, or METRIC=off; " +
			"repeat the flag for more")
	}
	metric, err := threshold.ParseMetric(name)
	switch {
	case err != nil:
		return result.Gate{}, err
	case metric.Better == result.Neutral:
		return result.Gate{}, fmt.Errorf("%s is neither better nor worse when it changes; limit it with --require",
			metric.Name)
	case margin == "off":
		return result.Gate{Metric: metric.Name, Off: true}, nil
	}
	fraction, err := parseMargin(margin)
	return result.Gate{Metric: metric.Name, Margin: fraction}, err
}

func parseMargin(text string) (float64, error) {
	margin, err := percentage(text)
	if err == nil && margin == 0 {
		err = errors.New("no measurement can rule out every change; give a margin above 0, like 1%")
	}
	return margin, err
}
