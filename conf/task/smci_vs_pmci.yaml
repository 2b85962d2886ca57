# MCI that stays MCI for data.horizon_months, against MCI that becomes dementia within them.
classes: null
merge: null
stages: null
by_progression: true
