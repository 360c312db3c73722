# Stands in for the bench: fills in a worksheet's results from a made-up formula.
BEGIN { FS = OFS = "," }
NR > 1 {
  solvent = $3; silica = $4; alumina = $5
  cure = $6 == "UV" ? 1 : $6 == "oven" ? 0.9 : 0.72
  if (solvent < 15) {
    $9 = "failed"; $10 = "too thick to spread"
  } else {
    $7 = sprintf("%.1f", cure * (66.7 + 1.35 * silica + 1.8 * alumina - (solvent - 30) ^ 2 / 30))
    $8 = sprintf("%.2f", 0.5 + 0.15 * silica + 0.3 * alumina)
  }
}
{ print }
