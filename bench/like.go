package bench

import (
	"cmp"
	"fmt"
	"slices"

	"screen/internal/lists"
	"screen/prompt"
	"screen/result"
	"screen/setting"
)

// FromLike lists the settings that come from a plan's Like, and cannot be given beside it.
var FromLike = []setting.Name{
	setting.Concurrency, setting.Rate, setting.Batch, setting.NumRequests, setting.Duration, setting.Arrival,
	setting.MaxInflight, setting.Speed, setting.Turns, setting.PromptKind, setting.InputTokens,
	setting.OutputTokens, setting.Image, setting.CacheHitRate, setting.SharedPrefix, setting.PrefixGroups,
	setting.FlushCache, setting.NoTag, setting.API,
}

// takeWorkload fills in the plan from its Like. A run holds none of the user's prompts, so those are given again.
func (p *Plan) takeWorkload() error {
	run := p.Like
	if run.Kind == result.CheckRun || len(run.Cells) == 0 {
		return fmt.Errorf("the run %q measured no workload; give %s a sweep", run.Label, setting.Like)
	}
	if given := p.givenWorkload(); given != "" {
		return fmt.Errorf("%s gives the whole workload; leave out %s", setting.Like, given)
	}
	w := run.Config.Workload
	p.API, p.NumRequests, p.Duration, p.OneWave = w.API, w.NumRequests, seconds(w.DurationS), w.OneWave
	p.Arrival, p.MaxInflight, p.Turns, p.Speed = Arrival(w.Arrival), w.MaxInflight, w.Turns, w.Speed
	p.CacheHitRate, p.SharedPrefix, p.PrefixGroups = w.CacheHitRate, w.SharedPrefix, w.PrefixGroups
	p.NoTag, p.FlushCache, p.SLO = w.NoTag, w.FlushCache, cmp.Or(p.SLO, run.Config.SLO)
	if p.Seed == nil && w.Seed != DefaultSeed && run.Tool == "screen" {
		p.Seed = &w.Seed
	}
	if p.Temperature == nil && run.Config.Temperature > 0 {
		p.Temperature = &run.Config.Temperature
	}
	p.TopP = cmp.Or(p.TopP, run.Config.TopP)
	if w.Image != "" {
		if _, err := fmt.Sscanf(w.Image, "%dx%d", &p.Image.X, &p.Image.Y); err != nil {
			return fmt.Errorf("the run %q has an image of the size %q, which is no WxH", run.Label, w.Image)
		}
	}
	for _, cell := range likeCells(run) {
		p.addCell(cell)
	}
	return p.checkSource()
}

// likeCells includes those that the run's server had no room for.
func likeCells(run *result.Run) []result.Cell {
	cells := slices.Clone(run.Cells)
	for _, skip := range run.Skipped {
		cells = append(cells, skip.Cell)
	}
	return cells
}

// onlyLike leaves out the cells that a grid has beyond a run's, as when its kinds of prompt had different lengths.
// What another tool's file does not say of a cell has its default in the grid, so those cells cannot be matched.
func onlyLike(run *result.Run, grid []result.Cell) []result.Cell {
	like := lists.Filter(grid, func(c result.Cell) bool { return slices.Contains(likeCells(run), c) })
	return listOr(like, grid...)
}

// addCell adds a cell's values to the lists from which the grid is made.
func (p *Plan) addCell(cell result.Cell) {
	if level := int(cell.Load.LevelOf(result.ClosedLoop)); level > 0 {
		p.Concurrency = lists.AppendNew(p.Concurrency, level)
	}
	if level := int(cell.Load.LevelOf(result.Batched)); level > 0 {
		p.Batch = lists.AppendNew(p.Batch, level)
	}
	if level := cell.Load.LevelOf(result.OpenLoop); level > 0 {
		p.Rate = lists.AppendNew(p.Rate, level)
	}
	p.PromptKind = lists.AppendNew(p.PromptKind, prompt.Kind(cell.Prompts))
	p.InputTokens = lists.AppendNew(p.InputTokens, Length{cell.Input, cell.InputMax})
	p.OutputTokens = lists.AppendNew(p.OutputTokens, Length{cell.Output, cell.OutputMax})
}

// givenWorkload returns a setting of the workload that the plan gives, or "" if there is none.
func (p *Plan) givenWorkload() setting.Name {
	given := p.givenSettings()
	for _, name := range FromLike {
		if given[name] {
			return name
		}
	}
	return ""
}

// checkSource checks that the plan has the kind of prompts that its Like had.
func (p *Plan) checkSource() error {
	given, needed := p.givenSettings(), sourceOf(p.Like.Config.Data)
	for _, name := range []setting.Name{setting.Dataset, setting.Trace, setting.Prompt} {
		if name == needed && !given[name] {
			return fmt.Errorf("the run %q had a %s, which a run does not keep; give the same one beside %s",
				p.Like.Label, name, setting.Like)
		}
		if name != needed && given[name] {
			return fmt.Errorf("the run %q had no %s; leave that or %s out", p.Like.Label, name, setting.Like)
		}
	}
	return nil
}

// checkData refuses prompts other than those of the plan's Like.
func (p *Plan) checkData(d data) error {
	if p.Like == nil || p.Like.Config.Data == d.digest {
		return nil
	}
	return fmt.Errorf("this %s is not the one of the run %q; give that one, or leave %s out",
		sourceOf(d.digest), p.Like.Label, setting.Like)
}
