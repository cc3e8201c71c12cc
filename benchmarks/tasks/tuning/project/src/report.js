function dailyMean(levels) {
  return levels.reduce((a, b) => a + b) / levels.length;
}
